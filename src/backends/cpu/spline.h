// Swish and mish as cubic splines, which Precision::half takes where the vectors are wide enough to look them up.
#pragma once

#include "backends/cpu/kernels.h"

namespace detector::cpu {

/// For FusedActivation::spline; null for any other activation. It is right to 3e-4, and near zero to 0.2%.
const float* spline_of(Activation activation);

}  // namespace detector::cpu
