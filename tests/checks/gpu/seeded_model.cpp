#include "seeded_model.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/evaluate.h"
#include "engine/synthetic_image.h"
#include "runtime/compare.h"

namespace detector::gpu_check {
namespace {

// The gains hardly depend on the input's size, so they are measured at a small one.
constexpr int kMeasuringSide = 160;

// The reference would take minutes over the convolutions.
Tensor convolve(const Conv& conv, const Tensor& input) {
  Graph graph(input.shape);
  graph.outputs = {graph.add(conv, {0})};
  const std::shared_ptr<const Plan> plan = cpu::open_device()->compile(graph, {});
  return run_tensors(*plan->open(1), input.values.data(), 1).tensors.at(0).at(0);
}

float root_mean_square(const Tensor& tensor) {
  double sum = 0;
  for (const float value : tensor.values) sum += double{value} * value;
  return static_cast<float>(std::sqrt(sum / static_cast<double>(tensor.values.size())));
}

std::vector<float> times(const Floats& values, float gain) {
  std::vector<float> scaled(values.begin(), values.end());
  for (float& value : scaled) value *= gain;
  return scaled;
}

void make_objects_rare(Graph& graph, const Head& head) {
  auto* conv = std::get_if<Conv>(&graph.nodes[head.input].op);
  if (conv == nullptr) return;
  std::vector<float> bias(conv->bias.begin(), conv->bias.end());
  for (int c = objectness_channel(head.formula); c < conv->filters; c += slot_channels(head.formula)) bias[c] -= 3;
  conv->bias = bias;
}

}  // namespace

Network seeded_model(const std::string& cfg, int side) {
  constexpr std::uint64_t kSeed = 1;
  Network network = darknet::seeded_network(cfg, kSeed, {side, side});
  const int small_side = std::min(side, kMeasuringSide);
  const Graph small = darknet::seeded_network(cfg, kSeed, {small_side, small_side}).graph;
  std::vector<Tensor> tensors{photograph_like_tensor(small.input_shape(), 1)};
  for (NodeId id = 1; id <= small.last(); ++id) {
    const Node& node = small.nodes[id];
    if (!std::holds_alternative<Conv>(node.op)) {
      tensors.push_back(reference::evaluate(node, tensors));
      continue;
    }
    auto& conv = std::get<Conv>(network.graph.nodes.at(id).op);
    tensors.push_back(convolve(conv, tensors[node.inputs[0]]));
    const float gain = 1 / root_mean_square(tensors.back());
    for (float& value : tensors.back().values) value *= gain;
    conv.scale = times(conv.scale, gain);
    conv.bias = times(conv.bias, gain);
  }
  for (const Head& head : network.graph.heads) make_objects_rare(network.graph, head);
  return network;
}

}  // namespace detector::gpu_check
