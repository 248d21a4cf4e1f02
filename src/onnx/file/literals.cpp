#include "onnx/file/literals.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>

#include "base/text.h"
#include "darknet/utf8.h"

namespace detector::onnx {
namespace {

constexpr std::string_view kMarks = "{}[](),:";
constexpr std::string_view kWordEnds = "{}[](),: \t\r\n'\"";

/// A string without its quotes, a word, or one of kMarks.
struct Token {
  std::string text;
  bool is_string = false;

  bool is(std::string_view mark) const { return !is_string && text == mark; }
};

std::optional<std::uint32_t> whole_number(std::string_view text, int base = 10) {
  std::uint32_t value = 0;
  const std::from_chars_result end = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return end.ec == std::errc() && end.ptr == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// Takes what follows a backslash off `text`, which is not empty.
void take_escape(std::string_view& text, std::string& result) {
  const char kind = text.front();
  text.remove_prefix(1);
  const std::size_t digits = kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0;
  std::optional<std::uint32_t> code =
      digits == 0 || text.size() < digits ? std::nullopt : whole_number(text.substr(0, digits), 16);
  if (!code) {
    result += kind == 'n' ? '\n' : kind == 't' ? '\t' : kind == 'r' ? '\r' : kind;
    return;
  }
  text.remove_prefix(digits);
  // JSON writes the characters above U+FFFF as two halves.
  const std::uint32_t low = text.substr(0, 2) == "\\u" ? whole_number(text.substr(2, 4), 16).value_or(0) : 0;
  if (*code >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10) {
    code = 0x10000 + ((*code & 0x3FF) << 10) + (low & 0x3FF);
    text.remove_prefix(6);
  }
  darknet::append_utf8(result, *code);
}

/// Empty if a string has no end.
std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    const char first = text.front();
    const std::size_t length = std::max<std::size_t>(std::min(text.find_first_of(kWordEnds), text.size()), 1);
    const bool word = kWordEnds.find(first) == std::string_view::npos;
    if (word || kMarks.find(first) != std::string_view::npos) tokens.push_back({std::string(text.substr(0, length))});
    text.remove_prefix(length);
    if (first != '\'' && first != '"') continue;
    std::string string;
    while (!text.empty() && text.front() != first) {
      const char next = text.front();
      text.remove_prefix(1);
      if (next == '\\' && !text.empty()) {
        take_escape(text, string);
      } else {
        string += next;
      }
    }
    if (text.empty()) return {};
    text.remove_prefix(1);
    tokens.push_back({string, true});
  }
  return tokens;
}

/// The items between the brackets of a flat list or dictionary, each as its tokens.
std::vector<std::vector<Token>> items_of(const std::vector<Token>& tokens) {
  std::vector<std::vector<Token>> items(1);
  for (std::size_t at = 1; at + 1 < tokens.size(); ++at) {
    if (tokens[at].is(",")) {
      items.emplace_back();
    } else {
      items.back().push_back(tokens[at]);
    }
  }
  if (items.back().empty()) items.pop_back();
  return items;
}

bool is_list(const std::vector<Token>& tokens) {
  return tokens.size() >= 2 &&
         ((tokens.front().is("[") && tokens.back().is("]")) || (tokens.front().is("(") && tokens.back().is(")")));
}

}  // namespace

std::optional<std::vector<std::string>> parse_names(std::string_view text) {
  const std::vector<Token> tokens = tokens_of(text);
  const bool list = is_list(tokens);
  if (!list && (tokens.size() < 2 || !tokens.front().is("{") || !tokens.back().is("}"))) return std::nullopt;
  std::map<std::size_t, std::string> by_id;
  for (const std::vector<Token>& item : items_of(tokens)) {
    if (list ? item.size() != 1 : item.size() != 3 || !item[1].is(":")) return std::nullopt;
    const std::optional<std::uint32_t> id =
        list ? std::optional(static_cast<std::uint32_t>(by_id.size())) : whole_number(item[0].text);
    if (!id || !by_id.emplace(*id, item.back().text).second) return std::nullopt;
  }
  if (by_id.empty() || by_id.rbegin()->first + 1 != by_id.size()) return std::nullopt;
  std::vector<std::string> names;
  names.reserve(by_id.size());
  for (auto& [id, name] : by_id) names.push_back(std::move(name));
  return names;
}

Integers parse_integers(std::string_view text) {
  const std::vector<Token> tokens = tokens_of(text);
  Integers values;
  for (const std::vector<Token>& item : is_list(tokens) ? items_of(tokens) : std::vector<std::vector<Token>>{tokens}) {
    const std::optional<std::uint32_t> value = item.size() == 1 ? whole_number(item[0].text) : std::nullopt;
    if (!value) return {};
    values.push_back(*value);
  }
  return values;
}

bool is_true_in(std::string_view dictionary, std::string_view key) {
  const std::vector<std::vector<Token>> items = items_of(tokens_of(dictionary));
  return std::any_of(items.begin(), items.end(), [key](const std::vector<Token>& item) {
    return item.size() == 3 && item[0].text == key && lower_case(item[2].text) == "true";
  });
}

}  // namespace detector::onnx
