#include "passes/optimize.h"

#include <map>

#include "passes/rebuild.h"

namespace detector {
namespace {

bool repeats(const Op& earlier, const Op& op) {
  if (earlier.index() != op.index()) return false;
  if (const auto* activate = std::get_if<Activate>(&op))
    return activate->activation == std::get<Activate>(earlier).activation;
  const auto* shuffle = std::get_if<Shuffle>(&op);
  return shuffle != nullptr && shuffle->kind == std::get<Shuffle>(earlier).kind &&
         shuffle->stride == std::get<Shuffle>(earlier).stride;
}

}  // namespace

Graph optimize(Graph graph) {
  graph = merge_repeats(prune(graph));  // A dead or repeated reader would keep its input from being fused.
  return cascade_pools(fold_focus(join_slices(fuse_epilogues(std::move(graph)))));
}

Graph merge_repeats(const Graph& graph) {
  std::map<NodeId, std::vector<NodeId>> readers;  // The activations and shuffles of the copy, by their input.
  return rebuild(graph, [&](Graph& copy, NodeId /*id*/, Node node) {
    if (!repeats(node.op, node.op)) return copy.add(std::move(node.op), std::move(node.inputs), node.layer);
    std::vector<NodeId>& siblings = readers[node.inputs[0]];
    for (const NodeId sibling : siblings) {
      if (repeats(copy.nodes[sibling].op, node.op)) return sibling;
    }
    return siblings.emplace_back(copy.add(std::move(node.op), std::move(node.inputs), node.layer));
  });
}

std::vector<bool> needed_nodes(const Graph& graph, const std::vector<NodeId>& wanted) {
  std::vector<bool> needed(graph.nodes.size());
  for (const NodeId id : graph.results()) needed[id] = true;
  for (const NodeId id : wanted) needed[id] = true;
  for (NodeId id = graph.last(); id > 0; --id) {
    if (!needed[id]) continue;
    for (const NodeId input : graph.nodes[id].inputs) needed[input] = true;
  }
  return needed;
}

Graph prune(const Graph& graph) {
  const std::vector<bool> needed = needed_nodes(graph);
  return rebuild(graph, [&](Graph& copy, NodeId id, Node node) {
    return needed[id] ? copy.add(std::move(node.op), std::move(node.inputs), node.layer) : 0;
  });
}

}  // namespace detector
