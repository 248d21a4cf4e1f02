// Thresholds by class. `Options` is DetectOptions, or another struct with its two members for them.
#pragma once

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace detector {

template <class Options>
float threshold_of(const Options& options, int class_id) {
  const auto own = options.class_thresholds.find(class_id);
  return own == options.class_thresholds.end() ? options.threshold : own->second;
}

template <class Options>
float lowest_threshold(const Options& options) {
  float lowest = options.threshold;
  for (const auto& [class_id, threshold] : options.class_thresholds) lowest = std::min(lowest, threshold);
  return lowest;
}

/// Throws Error for one outside 0 to 1.
template <class Options>
void check_thresholds(const Options& options) {
  const auto check = [](float value, const auto&... which) {
    if (value >= 0 && value <= 1) return;
    throw Error(concat("the threshold", which..., " is ", value), "give a value from 0 to 1");
  };
  check(options.threshold);
  for (const auto& [class_id, threshold] : options.class_thresholds) check(threshold, " of class ", class_id);
}

}  // namespace detector
