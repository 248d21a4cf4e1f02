#include "base/text.h"

#include <iomanip>

namespace detector {

std::string fixed(double value, int decimals) { return concat(std::fixed, std::setprecision(decimals), value); }

std::string describe_bytes(double bytes) {
  if (bytes < 1024) return fixed(bytes, 0) + " bytes";
  for (const char* unit : {" KB", " MB", " GB"}) {
    bytes /= 1024;
    if (bytes < 1024) return fixed(bytes, 1) + unit;
  }
  return fixed(bytes / 1024, 1) + " TB";
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

}  // namespace detector
