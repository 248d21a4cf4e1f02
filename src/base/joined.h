// Lists as text.
#pragma once

#include <string>

namespace detector {

/// The texts of the items, with the separator between them. Empty texts at the start are passed over.
template <class Items, class Text>
std::string joined(const Items& items, const char* separator, const Text& text_of) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : separator).append(text_of(item));
  return text;
}

template <class Items>
std::string joined(const Items& items, const char* separator) {
  return joined(items, separator, [](const auto& item) { return std::string(item); });
}

}  // namespace detector
