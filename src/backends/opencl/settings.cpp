#include "backends/opencl/settings.h"

#include <cstdlib>
#include <optional>

#include "base/quotes.h"
#include "base/text.h"
#include "detector/error.h"

namespace detector::opencl {
namespace {

std::optional<double> number(const char* variable, const char* unit, double least, double most) {
  const char* given = std::getenv(variable);
  std::istringstream text(given == nullptr ? "" : given);
  text.imbue(std::locale::classic());
  if ((text >> std::ws).eof()) return std::nullopt;
  double value = 0;
  if (text >> value && (text >> std::ws).eof() && value >= least && value <= most) return value;
  throw Error(concat(variable, " is ", in_quotes(given)),
              concat("give ", unit, " from ", least, " to ", most, ", or unset it"));
}

}  // namespace

Settings read_settings() {
  Settings settings;
  if (const auto seconds = number("DETECTOR_OPENCL_DEADLINE", "seconds", 0.001, 86400)) {
    settings.build_deadline_s *= *seconds / settings.deadline_s;
    settings.deadline_s = *seconds;
  }
  settings.launch_ms = number("DETECTOR_OPENCL_LAUNCH_MS", "milliseconds", 0.001, 60000).value_or(settings.launch_ms);
  if (const auto megabytes = number("DETECTOR_OPENCL_ALLOCATION_MB", "megabytes", 1, 2047)) {
    settings.allocation_bytes = static_cast<std::size_t>(*megabytes * (1 << 20));
  }
  settings.map = number("DETECTOR_OPENCL_MAP", "a number", 0, 1).value_or(1) != 0;
  return settings;
}

}  // namespace detector::opencl
