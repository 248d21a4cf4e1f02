// Advice for a misspelt word.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace detector::io {

/// "did you mean X?" for the choice that `word` nearly spells, or else `otherwise`.
std::string suggest(std::string_view word, const std::vector<std::string>& choices, const std::string& otherwise);

}  // namespace detector::io
