// What reports say about the device that ran a model.
#pragma once

#include <utility>

#include "detector/model.h"

namespace detector::io {

inline constexpr std::pair<const char*, Precision> kPrecisionNames[] = {
    {"auto", Precision::automatic}, {"fp32", Precision::fp32}, {"fp16", Precision::fp16}, {"half", Precision::half}};

inline const char* precision_name(Precision precision) {
  for (const auto& [name, meaning] : kPrecisionNames) {
    if (meaning == precision) return name;
  }
  return "";
}

/// A line for reports of speed; empty unless the flag would help, and the user has chosen no precision.
inline const char* half_hint(const ModelInfo& model, Precision asked) {
  const bool helps = model.half_is_faster && asked == Precision::automatic;
  return helps ? "-precision half would run this model faster on this CPU, in 16-bit arithmetic.\n" : "";
}

/// It follows every time and rate that is printed.
inline const char* simulated_note(const DeviceInfo& device) { return device.simulated ? " (simulated)" : ""; }

}  // namespace detector::io
