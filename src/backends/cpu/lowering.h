// From a graph to steps: which nodes are fused, and which algorithm computes each.
#pragma once

#include "backends/cpu/program.h"

namespace detector::cpu {

/// The results are the same to the bit for any number of threads.
Program lower(const Graph& graph, const Kernels& kernels, const Resources& resources);

}  // namespace detector::cpu
