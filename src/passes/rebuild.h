// Copying a graph while nodes are dropped or added.
#pragma once

#include <utility>
#include <vector>

#include "graph/graph.h"

namespace detector {

/// Calls `emit(copy, id, node)` for each node but the input, with the node's inputs already renumbered for `copy`.
/// It returns the node of `copy` that stands for it, or anything if nothing will read it.
template <class Emit>
Graph rebuild(const Graph& graph, Emit emit) {
  Graph copy(graph.input_shape());
  std::vector<NodeId> renumbered(graph.nodes.size());
  for (NodeId id = 1; id <= graph.last(); ++id) {
    Node node = graph.nodes[id];
    for (NodeId& input : node.inputs) input = renumbered[input];
    renumbered[id] = emit(copy, id, std::move(node));
  }
  copy.heads = graph.heads;
  for (Head& head : copy.heads) head.input = renumbered[head.input];
  if (graph.prototypes) copy.prototypes = renumbered[*graph.prototypes];
  for (const NodeId output : graph.outputs) copy.outputs.push_back(renumbered[output]);
  return copy;
}

}  // namespace detector
