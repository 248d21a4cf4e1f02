// Doing without the copies that rearrange channels before a convolution.
#include <algorithm>
#include <numeric>
#include <utility>

#include "passes/optimize.h"
#include "passes/rebuild.h"

namespace detector {
namespace {

/// Some of the channels of a node.
struct ChannelRun {
  NodeId source;
  Slice slice;
};

ChannelRun run_of(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  if (const auto* slice = std::get_if<Slice>(&node.op)) return {node.inputs[0], *slice};
  return {id, {0, node.shape.c}};
}

/// The node whose channels a Concat only puts in another order, and where each of them comes from. Any other node is
/// its own source.
std::pair<NodeId, std::vector<int>> channel_sources(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  std::vector<int> channels;
  if (std::holds_alternative<Concat>(node.op)) {
    const NodeId source = run_of(graph, node.inputs[0]).source;
    for (const NodeId part : node.inputs) {
      const ChannelRun run = run_of(graph, part);
      for (int c = 0; run.source == source && c < run.slice.channels; ++c) channels.push_back(run.slice.first + c);
    }
    if (static_cast<int>(channels.size()) == node.shape.c) return {source, channels};
  }
  channels.resize(node.shape.c);
  std::iota(channels.begin(), channels.end(), 0);
  return {id, channels};
}

/// The convolution of a picture that equals `conv` on these channels of its space-to-depth.
Conv spread_over_phases(Conv conv, const std::vector<int>& channels, int picture_channels, int stride) {
  const Window window = conv.window;
  for (WindowAxis* axis : {&conv.window.y, &conv.window.x})
    *axis = {axis->size * stride, axis->stride * stride, axis->before * stride, axis->after * stride};
  const Floats weights = conv.weights.read();
  const float* weight = weights.data();
  std::vector<float> spread(static_cast<std::size_t>(conv.filters) * picture_channels * conv.window.taps());
  for (std::size_t filter = 0; filter < static_cast<std::size_t>(conv.filters); ++filter) {
    for (const int channel : channels) {
      const int phase = channel / picture_channels;
      float* taps = &spread[(filter * picture_channels + channel % picture_channels) * conv.window.taps()];
      for (int y = phase / stride; y < window.y.size * stride; y += stride) {
        for (int x = phase % stride; x < window.x.size * stride; x += stride)
          taps[y * conv.window.x.size + x] += *weight++;
      }
    }
  }
  conv.weights = std::move(spread);
  return conv;
}

/// Some columns of a matrix whose rows are `width` long. They are read only when they are needed, as the whole is.
LazyFloats columns_of(const LazyFloats& matrix, std::size_t width, std::size_t first_column, std::size_t columns) {
  return {matrix.size() / width * columns, [=](std::size_t first, std::size_t count) -> Floats {
            const std::size_t first_row = first / columns;
            const std::size_t rows = (first + count + columns - 1) / columns - first_row;
            const Floats whole = matrix.read(first_row * width, rows * width);
            std::vector<float> values(rows * columns);
            for (std::size_t row = 0; row < rows; ++row)
              std::copy_n(whole.data() + row * width + first_column, columns, &values[row * columns]);
            return Floats(std::move(values)).part(first % columns, count);
          }};
}

}  // namespace

Graph join_slices(const Graph& graph) {
  return prune(rebuild(graph, [](Graph& copy, NodeId /*id*/, Node node) {
    if (!std::holds_alternative<Concat>(node.op)) return copy.add(std::move(node.op), node.inputs, node.layer);
    std::vector<NodeId> parts;
    for (const NodeId part : node.inputs) {
      const ChannelRun next = run_of(copy, part);
      const ChannelRun last = parts.empty() ? next : run_of(copy, parts.back());
      if (last.source != next.source || last.slice.first + last.slice.channels != next.slice.first) {
        parts.push_back(part);
        continue;
      }
      const Slice both{last.slice.first, last.slice.channels + next.slice.channels};
      const bool whole = both.channels == copy.shape(last.source).c;
      parts.back() = whole ? last.source : copy.add(both, {last.source}, node.layer);
    }
    return copy.add(Concat{}, parts, node.layer);
  }));
}

Graph fold_focus(Graph graph) {
  for (Node& node : graph.nodes) {
    auto* conv = std::get_if<Conv>(&node.op);
    if (conv == nullptr || conv->groups > 1 || conv->window.y.dilation > 1 || conv->window.x.dilation > 1) continue;
    const auto [source, channels] = channel_sources(graph, node.inputs[0]);
    const auto* shuffle = std::get_if<Shuffle>(&graph.nodes[source].op);
    if (shuffle == nullptr || shuffle->kind != ShuffleKind::space_to_depth || graph.nodes[source].inputs[0] != 0 ||
        graph.shape(source).c != static_cast<int>(channels.size())) {
      continue;
    }
    *conv = spread_over_phases(*conv, channels, graph.input_shape().c, shuffle->stride);
    node.inputs[0] = 0;
  }
  return prune(graph);
}

Graph convolve_before_upsampling(const Graph& graph) {
  return prune(rebuild(graph, [](Graph& copy, NodeId /*id*/, Node node) {
    const auto* conv = std::get_if<Conv>(&node.op);
    const auto unchanged = [&] { return copy.add(std::move(node.op), node.inputs, node.layer); };
    if (conv == nullptr || conv->groups > 1 || !(conv->window == Window{}) || node.inputs.size() > 1)
      return unchanged();
    const Node route = copy.nodes[node.inputs[0]];
    if (!std::holds_alternative<Concat>(route.op) || route.inputs.size() != 2) return unchanged();
    const Node upsample = copy.nodes[route.inputs[0]];
    if (!std::holds_alternative<Upsample>(upsample.op)) return unchanged();

    Conv coarse = *conv;
    coarse.weights = columns_of(conv->weights, route.shape.c, 0, upsample.shape.c);
    coarse.activation = Activation::linear;
    Conv fine = coarse;
    fine.weights = columns_of(conv->weights, route.shape.c, upsample.shape.c, route.shape.c - upsample.shape.c);
    fine.bias = std::vector<float>(conv->filters);
    fine.final_activation = conv->activation;
    const NodeId sums = copy.add(upsample.op, {copy.add(coarse, upsample.inputs, node.layer)}, node.layer);
    return copy.add(fine, {route.inputs[1], sums}, node.layer);
  }));
}

}  // namespace detector
