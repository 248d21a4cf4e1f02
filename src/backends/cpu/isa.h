// Choosing the kernels for this CPU.
#pragma once

#include <string>
#include <vector>

#include "backends/cpu/kernels.h"
#include "detector/types.h"

namespace detector::cpu {

/// One width of vectors, with the best 16-bit arithmetic that this CPU has at that width.
struct Isa {
  const Kernels* kernels = nullptr;
  const PairKernels* pairs = nullptr;  ///< Null if there is none that beats FP32.
};

/// Measures what one thread computes at best, on data in its cache. A pair counts as one value.
double peak_flop_per_ms(const ProductKernels& products);

/// All of this build that this CPU can run, the widest first. A width may come twice, with its best pairs first.
std::vector<Isa> supported_isas();

/// One for each width, the fastest in that precision first.
std::vector<Isa> ranked_isas(Precision precision = Precision::fp32);

/// An empty name takes the fastest. Throws Error if the name is unknown, or the CPU lacks the instructions.
Isa isa_named(const std::string& name, Precision precision = Precision::fp32);

FusedActivation fuse(Activation activation);

/// Whether it only scales negative values, as linear, ReLU and leaky ReLU do.
inline bool is_leaky_relu(Activation activation) { return fuse(activation).activation == Activation::linear; }

}  // namespace detector::cpu
