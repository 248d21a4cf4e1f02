// Choosing the kernels for this CPU.
#pragma once

#include <string>
#include <vector>

#include "backends/cpu/kernels.h"

namespace detector::cpu {

/// Measures what one thread computes at best, on data in its cache.
double peak_flop_per_ms(const Kernels& kernels);

/// Those of this build that this CPU can run, the fastest first.
std::vector<const Kernels*> usable_kernels();

/// An empty name takes the fastest. Throws Error if the name is unknown, or the CPU lacks the instructions.
const Kernels& kernels_named(const std::string& name);

Curve curve_of(Activation activation);

inline bool is_slope(Activation activation) { return curve_of(activation).activation == Activation::linear; }

}  // namespace detector::cpu
