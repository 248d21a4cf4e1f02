// Building messages.
#pragma once

#include <locale>
#include <sstream>
#include <string>
#include <string_view>

namespace detector {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());  // A host program's locale must not put commas into our numbers.
  (text << ... << parts);
  return text.str();
}

/// `value` with that many digits after the point, in any locale.
std::string fixed(double value, int decimals);

/// "3.4 MB", in units of 1024.
std::string describe_bytes(double bytes);

/// Of the ASCII letters only, in any locale.
std::string lower_case(std::string_view text);

}  // namespace detector
