#include "passes/optimize.h"

#include "passes/rebuild.h"

namespace detector {

Graph optimize(Graph graph) {
  graph = prune(graph);  // A dead reader would keep its input from being fused.
  return cascade_pools(fold_focus(join_slices(fuse_epilogues(std::move(graph)))));
}

Graph prune(const Graph& graph) {
  std::vector<bool> needed(graph.nodes.size());
  for (const NodeId id : graph.results()) needed[id] = true;
  for (NodeId id = graph.last(); id > 0; --id) {
    if (!needed[id]) continue;
    for (const NodeId input : graph.nodes[id].inputs) needed[input] = true;
  }
  return rebuild(graph, [&](Graph& copy, NodeId id, Node node) {
    return needed[id] ? copy.add(std::move(node.op), std::move(node.inputs), node.layer) : 0;
  });
}

}  // namespace detector
