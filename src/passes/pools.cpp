// Cheaper ways to the same pools. Both are exact because cells outside the input are skipped.
#include <map>

#include "passes/optimize.h"
#include "passes/rebuild.h"

namespace detector {

Graph cascade_pools(Graph graph) {
  std::map<NodeId, std::map<int, NodeId>> pools_by_input_and_size;
  for (NodeId id = 1; id <= graph.last(); ++id) {
    Node& node = graph.nodes[id];
    auto* pool = std::get_if<Pool>(&node.op);
    if (pool == nullptr || pool->kind != Pool::Kind::max) continue;
    const int size = pool->window.x.size;
    if (size % 2 == 0 || !(pool->window == square_window(size, 1, size / 2))) continue;
    std::map<int, NodeId>& siblings = pools_by_input_and_size[node.inputs[0]];
    const auto self = siblings.emplace(size, id).first;
    if (self == siblings.begin()) continue;
    const auto [smaller_size, smaller] = *std::prev(self);
    const int rest = size - smaller_size + 1;
    pool->window = square_window(rest, 1, rest / 2);
    node.inputs[0] = smaller;
  }
  return graph;
}

Graph separate_pools(const Graph& graph, int most_taps) {
  return rebuild(graph, [most_taps](Graph& copy, NodeId /*id*/, Node node) {
    auto* pool = std::get_if<Pool>(&node.op);
    if (pool != nullptr && pool->window.y.size > 1 && pool->window.x.size > 1 &&
        pool->window.y.size > most_taps / pool->window.x.size) {
      node.inputs = {copy.add(Pool{pool->kind, {WindowAxis{}, pool->window.x}}, node.inputs, node.layer)};
      pool->window.x = WindowAxis{};
    }
    return copy.add(std::move(node.op), std::move(node.inputs), node.layer);
  });
}

}  // namespace detector
