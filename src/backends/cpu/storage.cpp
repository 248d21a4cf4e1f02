#include "backends/cpu/storage.h"

#include <numeric>

#include "backends/cpu/convolutions.h"

namespace detector::cpu {
namespace {

/// Converting costs about as much as the second-level cache does, so a smaller tensor gains nothing.
constexpr std::size_t kLeastFp16Values = std::size_t{512} << 10;

/// Sets of nodes that must share a storage type.
class Ties {
 public:
  explicit Ties(std::size_t nodes) : parents_(nodes) { std::iota(parents_.begin(), parents_.end(), 0); }

  NodeId root(NodeId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }
  void tie(NodeId a, NodeId b) { parents_[root(a)] = root(b); }

 private:
  std::vector<NodeId> parents_;
};

bool only_moves_values(const Op& op) {
  return std::holds_alternative<Concat>(op) || std::holds_alternative<Slice>(op) ||
         std::holds_alternative<Upsample>(op) || std::holds_alternative<Pool>(op);
}

}  // namespace

std::vector<Storage> choose_storage(const Graph& graph, const std::vector<bool>& written, const Resources& resources) {
  // The input is FP32, so whatever else must be is tied to it.
  Ties ties(graph.nodes.size());
  const auto keep_fp32 = [&](NodeId id) { ties.tie(id, 0); };
  for (const NodeId id : graph.results()) keep_fp32(id);
  for (NodeId id = 1; id <= graph.last(); ++id) {
    const Node& node = graph.nodes[id];
    if (!std::holds_alternative<Conv>(node.op)) {
      for (const NodeId input : node.inputs) ties.tie(input, id);
      if (!only_moves_values(node.op)) keep_fp32(id);
      continue;
    }
    const ConvNode conv(graph, id);
    if (!conv.is_pointwise() && !suits_winograd(conv, resources) && !suits_depthwise(conv)) keep_fp32(conv.input);
    // A step of its own applies any other final activation, unless the sums resume from an upsampled map.
    const bool resumes = conv.residual && !written[*conv.residual];
    if (!is_leaky_relu(conv.final_activation) && !resumes) keep_fp32(id);
    // A depthwise row that goes on to a projection stays FP32, and so must the residual that is added to it.
    if (conv.residual && !written[id]) keep_fp32(id);
    if (conv.residual) ties.tie(*conv.residual, id);
  }

  std::vector<bool> large(graph.nodes.size());
  for (NodeId id = 1; id <= graph.last(); ++id) {
    if (written[id] && (resources.always_16_bit || graph.shape(id).size() >= kLeastFp16Values))
      large[ties.root(id)] = true;
  }
  large[ties.root(0)] = false;
  std::vector<Storage> storages;
  for (NodeId id = 0; id <= graph.last(); ++id)
    storages.push_back(large[ties.root(id)] ? Storage::fp16 : Storage::fp32);
  return storages;
}

}  // namespace detector::cpu
