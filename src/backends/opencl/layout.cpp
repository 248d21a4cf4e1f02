#include "backends/opencl/layout.h"

#include <algorithm>
#include <climits>

#include "passes/memory_plan.h"

namespace detector::opencl {
namespace {

// Tensors then start on a cache line.
constexpr int kAlignmentValues = 64;

// For each node that owns its memory. The sizes are in values, and the steps are nodes.
std::vector<Block> lifetimes(const Graph& graph, const std::vector<ChannelView>& views) {
  std::vector<Block> blocks(graph.nodes.size(), Block{0, INT_MAX, 0});
  const auto use = [&](NodeId id, int step) {
    const Shape& shape = graph.shape(views[id].owner);
    Block& block = blocks[views[id].owner];
    block = {padded(shape.c) * shape.pixels(), std::min(block.first_step, step), std::max(block.last_step, step)};
  };
  for (NodeId id = 0; id <= graph.last(); ++id) {
    use(id, id);
    for (const NodeId input : graph.nodes[id].inputs) use(input, id);
  }
  for (const NodeId id : graph.results()) use(id, graph.last() + 1);
  return blocks;
}

}  // namespace

Layout plan_layout(const Graph& graph) {
  const std::vector<ChannelView> views = alias_channels(graph, [&graph](NodeId part, NodeId /*whole*/, int first) {
    return first % kQuad == 0 && graph.shape(part).c % kQuad == 0;
  });
  const std::vector<Block> blocks = lifetimes(graph, views);
  Layout layout;
  std::vector<NodeId> owners;
  for (NodeId id = 0; id <= graph.last(); ++id) {
    if (views[id].owner == id) owners.push_back(id);
    if (!std::holds_alternative<Conv>(graph.nodes[id].op)) continue;
    const int channels = graph.shape(graph.nodes[id].inputs[0]).c;
    layout.zeros = std::max(layout.zeros, static_cast<int>(round_up(channels, kAlignmentValues)));
  }
  std::stable_sort(owners.begin(), owners.end(), [&](NodeId a, NodeId b) { return blocks[a].bytes > blocks[b].bytes; });

  layout.places.resize(graph.nodes.size());
  std::vector<std::vector<Block>> tenants;
  for (const NodeId id : owners) {
    const Block& block = blocks[id];
    const auto is_free = [&](const std::vector<Block>& others) {
      return std::all_of(others.begin(), others.end(), [&](const Block& other) {
        return other.last_step < block.first_step || block.last_step < other.first_step;
      });
    };
    const std::size_t buffer = std::find_if(tenants.begin(), tenants.end(), is_free) - tenants.begin();
    if (buffer == tenants.size()) {
      tenants.emplace_back();
      layout.buffers.push_back({block.bytes, graph.nodes[id].layer});
    }
    tenants[buffer].push_back(block);
    layout.places[id].buffer = static_cast<int>(buffer);
  }
  for (NodeId id = 0; id <= graph.last(); ++id) {
    const auto [owner, first_channel] = views[id];
    const Shape& shape = graph.shape(id);
    layout.places[id] = {layout.places[owner].buffer,
                         {layout.zeros + first_channel, padded(graph.shape(owner).c), shape.c, shape.h, shape.w}};
  }
  return layout;
}

}  // namespace detector::opencl
