// How far one back end's tensors are from another's.
#pragma once

#include <vector>

#include "detector/types.h"
#include "runtime/backend.h"

namespace detector {

/// The most `relative_error` that a whole network may show: the limits of conformance with Darknet.
constexpr double network_tolerance(Precision precision) { return is_16_bit(precision) ? 3e-2 : 5e-4; }

/// The RMS difference over the standard deviation of `expected`. Infinite if the shapes differ, a value is not
/// finite, or there is nothing to compare.
double relative_error(const Tensor& actual, const Tensor& expected);

/// The worst of several; infinite for none.
double relative_error(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected);

/// Submits and waits.
Response run_tensors(Executor& executor, const float* inputs, int count);

}  // namespace detector
