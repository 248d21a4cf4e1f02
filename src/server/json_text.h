// Joining pieces of JSON.
#pragma once

#include <string>

namespace detector::server {

/// The texts of the items, with commas between them.
template <class Items, class Text>
std::string joined(const Items& items, const Text& text_of) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : ", ").append(text_of(item));
  return text;
}

}  // namespace detector::server
