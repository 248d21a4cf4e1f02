#include "darknet/numbers.h"

#include <algorithm>
#include <cmath>

namespace detector::darknet {
namespace {

bool digit_at(std::string_view text, std::size_t at) { return at < text.size() && text[at] >= '0' && text[at] <= '9'; }

std::size_t sign_length(std::string_view text) { return !text.empty() && (text[0] == '-' || text[0] == '+') ? 1 : 0; }

}  // namespace

Number leading_integer(std::string_view text) {
  std::size_t at = sign_length(text);
  if (!digit_at(text, at)) return {};
  double value = 0;
  for (; digit_at(text, at); ++at) value = value * 10 + (text[at] - '0');
  return {text[0] == '-' ? -value : value, at};
}

Number leading_real(std::string_view text) {
  constexpr double kFull = 1e18;  // Further digits are beyond a double's precision.
  std::size_t at = sign_length(text);
  if (!digit_at(text, at) && !(digit_at(text, at + 1) && text[at] == '.')) return {};
  double digits = 0;
  double exponent = 0;
  for (; digit_at(text, at); ++at) {
    if (digits < kFull) {
      digits = digits * 10 + (text[at] - '0');
    } else {
      ++exponent;
    }
  }
  if (at < text.size() && text[at] == '.') {
    for (++at; digit_at(text, at); ++at) {
      if (digits >= kFull) continue;
      digits = digits * 10 + (text[at] - '0');
      --exponent;
    }
  }
  if (at < text.size() && (text[at] == 'e' || text[at] == 'E')) {
    const Number power = leading_integer(text.substr(at + 1));
    exponent += power.value;
    if (power.length > 0) at += 1 + power.length;
  }
  // Small powers of ten are exact and their inverses are not, hence the division.
  const double power = std::pow(10.0, std::min(std::fabs(exponent), 308.0));
  const double value = exponent < 0 ? digits / power : digits * power;
  return {text[0] == '-' ? -value : value, at};
}

}  // namespace detector::darknet
