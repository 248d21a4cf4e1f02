// Graph to graph. Each pass keeps the values of Graph::results.
#pragma once

#include "graph/graph.h"

namespace detector {

/// All of the passes below that help on every device.
Graph optimize(Graph graph);

/// Drops the nodes that no result depends on.
Graph prune(const Graph& graph);

/// Folds batch norm, activations and residual sums into the op before them, where nothing else reads its output.
Graph fuse_epilogues(Graph graph);

/// Computes a large max-pool from a smaller one of the same tensor: SPP's 5, 9 and 13 become three pools of 5.
Graph cascade_pools(Graph graph);

/// Splits each pool of more than `most_taps` cells into one along the rows and one along the columns.
Graph separate_pools(const Graph& graph, int most_taps);

}  // namespace detector
