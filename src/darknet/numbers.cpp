#include "darknet/numbers.h"

#include <clocale>
#include <cstdlib>
#include <string>

namespace detector::darknet {
namespace {

bool is_at(std::string_view text, std::size_t at, std::string_view choices) {
  return at < text.size() && choices.find(text[at]) != std::string_view::npos;
}

std::size_t after_digits(std::string_view text, std::size_t at) {
  while (at < text.size() && text[at] >= '0' && text[at] <= '9') ++at;
  return at;
}

std::size_t after_sign(std::string_view text, std::size_t at) { return is_at(text, at, "+-") ? at + 1 : at; }

/// The callers cut the text first, since strtod would also take "nan", "inf" and hexadecimal numbers.
Number convert(std::string_view text) {
  static const locale_t kPlain = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string copy(text);
  char* end = nullptr;
  const double value = strtod_l(copy.c_str(), &end, kPlain);
  return {value, static_cast<std::size_t>(end - copy.c_str())};
}

}  // namespace

Number leading_integer(std::string_view text) {
  return convert(text.substr(0, after_digits(text, after_sign(text, 0))));
}

Number leading_real(std::string_view text) {
  std::size_t end = after_digits(text, after_sign(text, 0));
  if (is_at(text, end, ".")) end = after_digits(text, end + 1);
  if (is_at(text, end, "eE")) end = after_digits(text, after_sign(text, end + 1));
  return convert(text.substr(0, end));
}

}  // namespace detector::darknet
