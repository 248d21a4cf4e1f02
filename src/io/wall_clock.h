// The time of day, in milliseconds since 1970.
#pragma once

#include <string>

namespace detector::io {

double unix_ms_now();

/// UTC, as in "2026-03-01T09:30:00.250Z".
std::string iso_time(double unix_ms);

/// The same to the second and without separators, for a file's name: "20260301T093000Z".
std::string compact_time(double unix_ms);

}  // namespace detector::io
