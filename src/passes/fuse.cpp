#include <utility>

#include "passes/optimize.h"

namespace detector {
namespace {

Conv* conv_without_residual(Node& node) { return node.inputs.size() == 1 ? std::get_if<Conv>(&node.op) : nullptr; }

bool absorb_affine(Node& producer, const Affine& affine) {
  Conv* conv = conv_without_residual(producer);
  if (conv == nullptr || conv->activation != Activation::linear) return false;
  std::vector<float> scale(conv->filters);
  std::vector<float> bias(conv->filters);
  for (int f = 0; f < conv->filters; ++f) {
    scale[f] = conv->scale[f] * affine.scale[f];
    bias[f] = static_cast<float>(double{conv->bias[f]} * affine.scale[f] + affine.bias[f]);
  }
  conv->scale = std::move(scale);
  conv->bias = std::move(bias);
  return true;
}

Activation* last_activation(Node& node) {
  if (auto* conv = std::get_if<Conv>(&node.op)) {
    return node.inputs.size() == 1 ? &conv->activation : &conv->final_activation;
  }
  if (auto* add = std::get_if<Add>(&node.op)) return &add->activation;
  if (auto* multiply = std::get_if<Multiply>(&node.op)) return &multiply->activation;
  return nullptr;
}

// Makes `producer`, the input number `side` of `consumer`, compute the consumer's result too, if it can.
bool absorb(Node& producer, const Node& consumer, std::size_t side, const Graph& graph) {
  if (const auto* affine = std::get_if<Affine>(&consumer.op)) return absorb_affine(producer, *affine);
  if (const auto* activate = std::get_if<Activate>(&consumer.op)) {
    Activation* activation = last_activation(producer);
    if (activation == nullptr || *activation != Activation::linear) return false;
    *activation = activate->activation;
    return true;
  }
  const auto* add = std::get_if<Add>(&consumer.op);
  Conv* conv = conv_without_residual(producer);
  if (add == nullptr || conv == nullptr || !add->weights.empty() || consumer.inputs.size() != 2) return false;
  const NodeId residual = consumer.inputs[1 - side];
  if (graph.shape(residual) != producer.shape) return false;
  conv->final_activation = add->activation;
  producer.inputs.push_back(residual);
  return true;
}

}  // namespace

Graph fuse_epilogues(Graph graph) {
  const std::vector<int> uses = graph.use_counts();
  for (Node& consumer : graph.nodes) {
    for (std::size_t side = 0; side < consumer.inputs.size(); ++side) {
      if (uses[consumer.inputs[side]] != 1) continue;
      // The fused node takes the consumer's place, where a residual is sure to be ready.
      Node fused = graph.nodes[consumer.inputs[side]];
      if (!absorb(fused, consumer, side, graph)) continue;
      consumer = std::move(fused);
      break;
    }
  }
  return prune(graph);
}

}  // namespace detector
