// From a graph to steps: which nodes are fused, and which algorithm computes each.
#pragma once

#include "backends/cpu/program.h"

namespace detector::cpu {

/// The results are the same to the bit for any number of threads.
Program lower(const Graph& graph, const Isa& isa, Precision precision, const Resources& resources);

/// Whether Precision::half would take most of the graph's arithmetic to a faster form.
bool gains_from_pairs(const Graph& graph, const Isa& isa, const Resources& resources);

}  // namespace detector::cpu
