// Users' text stays text, wherever it is written.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

namespace detector::io {

/// A quoted JSON string. A byte that is not UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);

/// Six decimals, as Darknet writes them. JSON has no infinity, so that becomes the largest float, and NaN becomes 0.
std::string json_number(double value);

/// Of whole numbers, or of strings that are JSON already.
template <class Items>
std::string json_array(const Items& items) {
  std::string text;
  for (const auto& item : items) {
    text += text.empty() ? "" : ",";
    if constexpr (std::is_integral_v<std::decay_t<decltype(item)>>) {
      text += std::to_string(item);
    } else {
      text += item;
    }
  }
  return "[" + text + "]";
}

/// A CSV cell that no spreadsheet takes for a formula.
std::string csv_cell(std::string_view text);

/// One part of a path: it holds no separator, is not "." or "..", and is short enough to take a prefix and a suffix.
std::string safe_file_name(std::string_view text);

}  // namespace detector::io
