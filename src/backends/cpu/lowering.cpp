#include "backends/cpu/lowering.h"

#include <optional>

#include "backends/cpu/convolutions.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/pixel_ops.h"
#include "backends/cpu/storage.h"
#include "passes/optimize.h"

namespace detector::cpu {
namespace {

constexpr int kMostPoolTaps = 16;
constexpr int kHalfFusionThreads = 2;

/// Nodes that one step computes, each read only by the next. The step runs in the place of the last.
using Chain = std::vector<NodeId>;

class Fuser {
 public:
  Fuser(const Graph& graph, const Resources& resources)
      : graph_(graph), resources_(resources), uses_(graph.use_counts()), only_reader_(graph.nodes.size()) {
    for (NodeId id = 1; id <= graph.last(); ++id) {
      const std::vector<NodeId>& inputs = graph.nodes[id].inputs;
      if (!inputs.empty() && uses_[inputs[0]] == 1) only_reader_[inputs[0]] = id;
    }
  }

  /// By their last node; empty for a node inside one.
  std::vector<Chain> chains() const {
    std::vector<Chain> by_last(graph_.nodes.size());
    std::vector<bool> taken(graph_.nodes.size());
    for (NodeId id = 1; id <= graph_.last(); ++id) {
      if (taken[id]) continue;
      const Chain chain = starts_next_sums(id) && !taken[id + 1] ? Chain{id, id + 1} : chain_from(id);
      for (const NodeId node : chain) taken[node] = true;
      by_last[chain.back()] = chain;
    }
    return by_last;
  }

 private:
  std::optional<ConvNode> conv_at(std::optional<NodeId> id) const {
    if (!id || !std::holds_alternative<Conv>(graph_.nodes[*id].op)) return std::nullopt;
    return ConvNode(graph_, *id);
  }

  std::optional<ConvNode> depthwise_after(const ConvNode& node) const {
    const std::optional<ConvNode> next = conv_at(only_reader_[node.id]);
    if (!node.residual && next && suits_depthwise(*next) && suits_block(node, *next)) return next;
    return std::nullopt;
  }

  bool pool_follows(const ConvNode& node) const {
    const std::optional<NodeId> next = only_reader_[node.id];
    const auto* pool = next ? std::get_if<Pool>(&graph_.nodes[*next].op) : nullptr;
    if (pool == nullptr || pool->kind != Pool::Kind::max || node.residual || !is_leaky_relu(node.conv.activation))
      return false;
    const auto halves = [](const WindowAxis& axis, int side) {
      return axis.size == 2 && axis.stride == 2 && axis.before == 0 && side % 2 == 0;
    };
    return halves(pool->window.y, node.out.h) && halves(pool->window.x, node.out.w);
  }

  /// Whether the node is an Upsample that only the next one reads, as the start of its sums.
  bool starts_next_sums(NodeId id) const {
    if (!std::holds_alternative<Upsample>(graph_.nodes[id].op) || uses_[id] != 1 || id == graph_.last()) return false;
    const std::optional<ConvNode> next = conv_at(id + 1);
    return next && next->residual == id && suits_resuming(*next);
  }

  Chain chain_from(NodeId id) const {
    const std::optional<ConvNode> first = conv_at(id);
    if (!first) return {id};
    if (suits_stem(*first) || suits_winograd(*first, resources_)) {
      return pool_follows(*first) ? Chain{id, *only_reader_[id]} : Chain{id};
    }
    const std::optional<ConvNode> second = depthwise_after(*first);
    if (!second && !suits_depthwise(*first)) return {id};
    const DepthwiseBlock block{second ? first : std::nullopt, second ? *second : *first, std::nullopt};
    Chain chain = second ? Chain{id, second->id} : Chain{id};
    const std::optional<ConvNode> project = conv_at(only_reader_[chain.back()]);
    if (project && suits_block(*project, block.depthwise) && gains_from_projecting(block, resources_.threads))
      chain.push_back(project->id);
    return chain;
  }

  const Graph& graph_;
  Resources resources_;
  std::vector<int> uses_;
  std::vector<std::optional<NodeId>> only_reader_;  ///< Of each node, if it takes it as its first input.
};

bool only_a_stem_reads_the_input(const Graph& graph) {
  return graph.use_counts()[0] == 1 && graph.last() > 0 && std::holds_alternative<Conv>(graph.nodes[1].op) &&
         suits_stem(ConvNode(graph, 1));
}

void add_convolutions(ProgramBuilder& builder, const Chain& chain) {
  const Graph& graph = builder.graph();
  const ConvNode first(graph, chain.front());
  const auto node_at = [&](std::size_t index) {
    return index < chain.size() ? std::optional(ConvNode(graph, chain[index])) : std::nullopt;
  };
  const std::optional<NodeId> pool = chain.size() > 1 ? std::optional(chain.back()) : std::nullopt;
  if (suits_stem(first)) return add_stem(builder, first, pool);
  if (suits_winograd(first, builder.resources())) return add_winograd(builder, first, pool);
  if (suits_depthwise(first)) return add_depthwise(builder, {std::nullopt, first, node_at(1)});
  if (chain.size() > 1) return add_depthwise(builder, {first, ConvNode(graph, chain[1]), node_at(2)});
  add_direct(builder, first);
}

}  // namespace

Program lower(const Graph& graph, const Isa& isa, Precision precision, const Resources& resources) {
  const Graph separated = separate_pools(convolve_before_upsampling(graph), kMostPoolTaps);
  const bool half = precision == Precision::half;
  // In 16 bits a fusion changes what is rounded, so there it must not follow the number of threads.
  Resources fused_for = resources;
  if (half) fused_for.threads = kHalfFusionThreads;
  const std::vector<Chain> chains = Fuser(separated, fused_for).chains();
  std::vector<Storage> storages(chains.size(), Storage::fp32);
  if (half && isa.kernels->fp16.finish != nullptr) {
    std::vector<bool> written;
    written.reserve(chains.size());
    for (const Chain& chain : chains) written.push_back(!chain.empty());
    written[0] = true;
    storages = choose_storage(separated, written, resources);
  }
  ProgramBuilder builder(separated, isa, precision, resources, std::move(storages));
  builder.start_line({0});
  for (const Chain& chain : chains) {
    if (chain.empty()) continue;
    builder.start_line(chain);
    if (!std::holds_alternative<Conv>(separated.nodes[chain.front()].op)) {
      chain.size() == 1 ? add_pixel_op(builder, chain.front())
                        : add_resumed(builder, ConvNode(separated, chain.back()));
      continue;
    }
    add_convolutions(builder, chain);
    const auto* last = std::get_if<Conv>(&separated.nodes[chain.back()].op);
    if (last != nullptr && !is_leaky_relu(last->final_activation))
      add_activation(builder, chain.back(), last->final_activation);
  }
  Program program = builder.finish();
  program.reads_planes = only_a_stem_reads_the_input(separated);
  return program;
}

bool gains_from_pairs(const Graph& graph, const Isa& isa, const Resources& resources) {
  double flop = 0;
  for (NodeId id = 1; id <= graph.last(); ++id) {
    if (!std::holds_alternative<Conv>(graph.nodes[id].op)) continue;
    const ConvNode node(graph, id);
    if (suits_winograd(node, resources) ? winograd_takes_pairs(node, isa, resources)
                                        : direct_takes_pairs(node, isa, resources))
      flop += graph.flop(id);
  }
  return 2 * flop > graph.flop();
}

}  // namespace detector::cpu
