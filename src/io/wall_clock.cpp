#include "io/wall_clock.h"

#include <array>
#include <chrono>
#include <cmath>
#include <ctime>

#include "base/format.h"

namespace detector::io {
namespace {

std::string utc_text(double unix_ms, bool compact) {
  const auto seconds = static_cast<std::time_t>(std::floor(unix_ms / 1000));
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), compact ? "%Y%m%dT%H%M%S" : "%Y-%m-%dT%H:%M:%S", &parts)};
}

}  // namespace

double unix_ms_now() {
  return std::chrono::duration<double, std::milli>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string iso_time(double unix_ms) {
  return utc_text(unix_ms, false) + format(".%03dZ", static_cast<int>(unix_ms - std::floor(unix_ms / 1000) * 1000));
}

std::string compact_time(double unix_ms) { return utc_text(unix_ms, true) + "Z"; }

}  // namespace detector::io
