// Which tensors Precision::half stores in FP16.
#pragma once

#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/resources.h"
#include "graph/graph.h"

namespace detector::cpu {

/// A storage type for each node. `written` tells the nodes that reach memory from those inside a fused step.
///
/// A tensor is FP16 if it is too large for the cache, and all the steps that touch it can convert. The two sides of a
/// route, pool or upsampling, and a convolution's output and its residual, always have the same type.
std::vector<Storage> choose_storage(const Graph& graph, const std::vector<bool>& written, const Resources& resources);

}  // namespace detector::cpu
