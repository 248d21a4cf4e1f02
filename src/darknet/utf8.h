// The little of Unicode that text files need.
#pragma once

#include <string>
#include <string_view>

namespace detector::darknet {

/// A surrogate, or a number beyond Unicode, becomes the replacement character.
void append_utf8(std::string& text, char32_t code);

bool is_utf8(std::string_view text);

std::string windows_1252_to_utf8(std::string_view text);

}  // namespace detector::darknet
