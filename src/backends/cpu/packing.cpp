// What the convolution algorithms share: their epilogue, and the packing of weights.
#include <algorithm>

#include "backends/cpu/channel_gains.h"
#include "backends/cpu/convolutions.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/quad.h"
#include "backends/cpu/spline.h"

namespace detector::cpu {
namespace {

/// Four filters of an ungrouped convolution at once, which is where the time of loading a model goes.
void pack_quad(const ConvNode& node, const FilterRange& filters, const Slab& slab, int filter, int channels,
               std::size_t channel_stride, std::size_t tap_stride, float* out) {
  const std::size_t taps = node.conv.window.taps();
  const std::size_t length = node.in.c * taps;
  const float* from = filters[filter] + slab.first_channel * taps + slab.first_tap;
  const Quad scale = load_quad(node.conv.scale.data() + filter);
  for (int c = 0; c < channels; ++c, from += taps, out += channel_stride) {
    for (int tap = 0; tap < slab.taps; ++tap) {
      const float* at = from + tap;
      store_quad(out + tap * tap_stride, scale * Quad{at[0], at[length], at[2 * length], at[3 * length]});
    }
  }
}

void pack_filter(const ConvNode& node, const FilterRange& filters, const Slab& slab, int filter, int first,
                 std::size_t channel_stride, std::size_t tap_stride, float* out) {
  const Conv& conv = node.conv;
  const int group_channels = node.in.c / conv.groups;
  const int group_start = filter / (conv.filters / conv.groups) * group_channels;
  for (int c = first; c < slab.channels; ++c) {
    const int in_group = slab.first_channel + c - group_start;
    const bool real = filter < conv.filters && in_group >= 0 && in_group < group_channels;
    const std::size_t source = static_cast<std::size_t>(in_group) * conv.window.taps() + slab.first_tap;
    for (int tap = 0; tap < slab.taps; ++tap) {
      out[c * channel_stride + tap * tap_stride] = real ? conv.scale[filter] * filters[filter][source + tap] : 0;
    }
  }
}

}  // namespace

ConvNode::ConvNode(const Graph& graph, NodeId node_id)
    : id(node_id),
      conv(std::get<Conv>(graph.nodes[id].op)),
      input(graph.nodes[id].inputs[0]),
      in(graph.shape(input)),
      out(graph.shape(id)),
      activation(conv.activation),
      final_activation(conv.final_activation) {
  if (graph.nodes[id].inputs.size() > 1) residual = graph.nodes[id].inputs[1];
}

FilterRange::FilterRange(const Conv& conv, int first, int end)
    : first_(first),
      length_(conv.weights.size() / conv.filters),
      values_(conv.weights.read(first * length_, (std::min(end, conv.filters) - first) * length_)) {}

ConvEpilogue::ConvEpilogue(ProgramBuilder& builder, const ConvNode& node)
    : first_(fuse(node.activation)), final_slope_(fuse(node.final_activation).negative_slope) {
  if (builder.precision() == Precision::half && 2 * builder.kernels().lanes == kSplinePieces) {
    first_.spline = spline_of(node.activation);
  }
  if (node.residual) residual_ = builder.use(*node.residual);
  const int padded = builder.whole_vectors(node.out.c);
  bias_ = builder.add_weights(padded, 1, [bias = node.conv.bias, padded](float* out, int /*part*/) {
    std::fill(std::copy(bias.begin(), bias.end(), out), out + padded, 0.0F);
  });
}

void pack_panel(const ConvNode& node, const FilterRange& filters, const Slab& slab, int width,
                std::size_t channel_stride, std::size_t tap_stride, float* out) {
  const int real_channels = std::clamp(node.in.c - slab.first_channel, 0, slab.channels);
  for (int f = 0; f < width; f += kQuad) {
    const int filter = slab.first_filter + f;
    const int packed = node.conv.groups == 1 && filter + kQuad <= node.conv.filters ? real_channels : 0;
    if (packed > 0) pack_quad(node, filters, slab, filter, packed, channel_stride, tap_stride, out + f);
    for (int i = 0; i < kQuad; ++i)
      pack_filter(node, filters, slab, filter + i, packed, channel_stride, tap_stride, out + f + i);
  }
}

void pack_slabs(ProgramBuilder& builder, const ConvNode& node, std::vector<Slab>& slabs, const PairKernels* pairs) {
  struct Piece : Slab {
    std::size_t scales_offset;
  };
  // Those of one panel of filters are packed together, as they read the same lines of the source.
  const int panel = builder.kernels().panel;
  std::vector<std::vector<Piece>> panels(divide_up(node.out.c, panel));
  const ChannelGains gains = pairs != nullptr ? ChannelGains(builder, node) : ChannelGains();
  std::size_t floats = 0;
  for (Slab& slab : slabs) {
    slab.offset = floats;
    slab.gains_offset = gains.offset() + slab.first_channel;
    if (pairs != nullptr) floats += builder.whole_vectors(slab.filters);
    const std::size_t depth = pairs != nullptr ? builder.whole_vectors(slab.channels) / 2 : slab.channels * slab.taps;
    for (int f = 0; f < slab.filters; f += panel) {
      Piece piece = {slab, slab.offset + f};
      piece.first_filter += f;
      piece.filters = std::min(panel, builder.whole_vectors(slab.filters - f));
      piece.offset = floats;
      panels[piece.first_filter / panel].push_back(piece);
      floats += piece.filters * depth;
    }
  }
  const auto parts = static_cast<int>(panels.size());
  const auto packer = [node, pairs, gains, lanes = builder.kernels().lanes, panels = std::move(panels)](float* out,
                                                                                                        int part) {
    if (panels[part].empty()) return;
    int first = node.out.c;
    int end = 0;
    for (const Slab& piece : panels[part]) {
      first = std::min(first, piece.first_filter);
      end = std::max(end, piece.first_filter + piece.filters);
    }
    const FilterRange filters(node.conv, first, end);
    for (const Piece& piece : panels[part]) {
      const std::size_t width = piece.filters;
      if (pairs == nullptr) {
        pack_panel(node, filters, piece, piece.filters, width, width * piece.channels, out + piece.offset);
        continue;
      }
      const int channels = round_up(piece.channels, lanes);
      std::vector<float> values(width * channels);
      pack_panel(node, filters, piece, piece.filters, width, 0, values.data());
      const WeightPanel weights = {values.data(), channels, piece.filters, gains.values() + piece.first_channel};
      std::fill_n(out + piece.scales_offset, width, 0.0F);
      pairs->fit_scales(weights, out + piece.scales_offset);
      pairs->quantize_weights(weights, out + piece.scales_offset, out + piece.offset);
    }
  };
  const std::size_t start = builder.add_weights(floats, parts, packer);
  for (Slab& slab : slabs) slab.offset += start;
}

}  // namespace detector::cpu
