// Graph to graph. Each pass keeps the values of Graph::results.
#pragma once

#include "graph/graph.h"

namespace detector {

/// All of the passes below that help on every device.
Graph optimize(Graph graph);

/// For each node, whether a result or one of the `wanted` nodes depends on it.
std::vector<bool> needed_nodes(const Graph& graph, const std::vector<NodeId>& wanted = {});

/// Drops the nodes that no result depends on.
Graph prune(const Graph& graph);

/// Keeps one of several equal activations or shuffles of the same tensor.
Graph merge_repeats(const Graph& graph);

/// Folds batch norm, activations and residual sums into the op before them, where nothing else reads its output.
Graph fuse_epilogues(Graph graph);

/// Joins neighbouring slices of one tensor among a Concat's inputs. A tensor that is split and put together again, as
/// in a C2f block, can then be written straight into the Concat.
Graph join_slices(const Graph& graph);

/// Turns a space-to-depth of the input, any reordering of its channels and a convolution (the "focus" of YOLOv5 and
/// YOLOX) into one convolution with a larger window and stride.
Graph fold_focus(Graph graph);

/// Splits a 1×1 convolution of an upsampled tensor and another. The first one's share of the sums is computed on the
/// small map, and is upsampled as the residual of the rest.
Graph convolve_before_upsampling(const Graph& graph);

/// Computes a large max-pool from a smaller one of the same tensor: SPP's 5, 9 and 13 become three pools of 5.
Graph cascade_pools(Graph graph);

/// Splits each pool of more than `most_taps` cells into one along the rows and one along the columns.
Graph separate_pools(const Graph& graph, int most_taps);

}  // namespace detector
