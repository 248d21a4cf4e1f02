#include "passes/memory_plan.h"

#include <algorithm>
#include <numeric>

namespace detector {

std::vector<ChannelView> alias_channels(const Graph& graph, const AliasRule& allowed) {
  // Each node first points at the one that directly holds it, or at itself.
  std::vector<ChannelView> holders(graph.nodes.size());
  for (NodeId id = 0; id <= graph.last(); ++id) {
    const Node& node = graph.nodes[id];
    holders[id] = {id, 0};
    if (const auto* slice = std::get_if<Slice>(&node.op)) {
      if (allowed(id, node.inputs[0], slice->first)) holders[id] = {node.inputs[0], slice->first};
    } else if (std::holds_alternative<Concat>(node.op)) {
      int first = 0;
      for (const NodeId part : node.inputs) {
        if (part != 0 && holders[part].owner == part && allowed(part, id, first)) holders[part] = {id, first};
        first += graph.shape(part).c;
      }
    }
  }
  std::vector<ChannelView> views = holders;
  for (ChannelView& view : views) {
    while (holders[view.owner].owner != view.owner) {
      view = {holders[view.owner].owner, view.first_channel + holders[view.owner].first_channel};
    }
  }
  return views;
}

ArenaLayout pack_arena(const std::vector<Block>& blocks, std::size_t alignment) {
  std::vector<std::size_t> largest_first(blocks.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::stable_sort(largest_first.begin(), largest_first.end(),
                   [&](std::size_t a, std::size_t b) { return blocks[a].bytes > blocks[b].bytes; });

  ArenaLayout layout{std::vector<std::size_t>(blocks.size()), 0};
  const auto padded = [&](std::size_t index) { return (blocks[index].bytes + alignment - 1) / alignment * alignment; };
  std::vector<std::size_t> by_offset;
  for (const std::size_t index : largest_first) {
    if (blocks[index].bytes == 0) break;
    std::size_t offset = 0;
    for (const std::size_t other : by_offset) {
      if (blocks[other].last_step < blocks[index].first_step || blocks[index].last_step < blocks[other].first_step) {
        continue;
      }
      if (offset + padded(index) <= layout.offsets[other]) break;
      offset = std::max(offset, layout.offsets[other] + padded(other));
    }
    layout.offsets[index] = offset;
    layout.bytes = std::max(layout.bytes, offset + padded(index));
    by_offset.insert(std::upper_bound(by_offset.begin(), by_offset.end(), offset,
                                      [&](std::size_t at, std::size_t other) { return at < layout.offsets[other]; }),
                     index);
  }
  return layout;
}

}  // namespace detector
