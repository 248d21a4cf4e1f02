// Where tensors live: routes as views, and one arena shared out by lifetime.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "graph/graph.h"

namespace detector {

/// A node's values are the channels from `first_channel` on in the buffer of `owner`, which has the owner's shape.
struct ChannelView {
  NodeId owner = 0;
  int first_channel = 0;

  bool operator==(const ChannelView& other) const {
    return owner == other.owner && first_channel == other.first_channel;
  }
};

/// Whether the back end can keep `part` inside `whole`, from that channel on.
using AliasRule = std::function<bool(NodeId part, NodeId whole, int first_channel)>;

/// A view for each node. Where `allowed`, a Slice is a view of its input, and an input of a Concat is written straight
/// into it. What is not yet in place when a Slice or Concat runs, such as a tensor that feeds two, must be copied.
std::vector<ChannelView> alias_channels(const Graph& graph, const AliasRule& allowed);

/// A piece of memory that is in use from one step to another, both included.
struct Block {
  std::size_t bytes = 0;
  int first_step = 0;
  int last_step = 0;
};

struct ArenaLayout {
  std::vector<std::size_t> offsets;  ///< For each block.
  std::size_t bytes = 0;
};

/// Blocks that are in use at the same time do not overlap. Low offsets are reused first, so they stay in the cache.
ArenaLayout pack_arena(const std::vector<Block>& blocks, std::size_t alignment);

}  // namespace detector
