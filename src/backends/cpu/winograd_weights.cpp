#include "backends/cpu/winograd_weights.h"

#include <algorithm>

#include "backends/cpu/channel_gains.h"
#include "backends/cpu/quad.h"

namespace detector::cpu::winograd {
namespace {

/// Of [channel][tap][filter].
void scale_middle_taps(float* weights, int channels, int width) {
  constexpr float kFactors[] = {1, kMiddleTapFactor, 1};
  for (int row = 0; row < channels * kTaps; ++row, weights += width) {
    const float factor = kFactors[row % 3] * kFactors[row / 3 % 3];
    for (int f = 0; f < width; f += kQuad) store_quad(weights + f, load_quad(weights + f) * factor);
  }
}

/// In pairs, the 3×3 weights are what is rounded. Their transform is then exact, so it magnifies no error.
void pack_one_panel(const ConvNode& node, const Kernels& kernels, const Cuts& cuts, const ChannelGains& gains,
                    int filter, float* scales, float* out) {
  const int width = std::min(cuts.panel, round_up(node.out.c - filter, kernels.lanes));
  const std::size_t channel_floats = std::size_t{kTaps} * width;
  const FilterRange filters(node.conv, filter, filter + cuts.panel);
  const auto read = [&](int first_channel, int channels, float* to) {
    // A few channels at a time, so that what is written stays in the first-level cache.
    for (int c = 0; c < channels; c += kDepthStep) {
      pack_panel(node, filters, {filter, 0, first_channel + c, kDepthStep, 0, kTaps}, width, channel_floats, width,
                 to + c * channel_floats);
      if (cuts.step == 1) scale_middle_taps(to + c * channel_floats, kDepthStep, width);
    }
  };

  const bool in_pairs = cuts.pairs != nullptr;
  const Buffer floats(in_pairs ? cuts.slices * cuts.slice_channels * channel_floats : 0);
  const auto floats_of = [&](int slice) {
    return WeightPanel{floats.data() + slice * cuts.slice_channels * channel_floats, 2 * cuts.depth_of(slice), width,
                       gains.values() + slice * cuts.slice_channels, cuts.step};
  };
  std::fill_n(scales, width, in_pairs ? 0.0F : 1.0F);
  for (int slice = 0; in_pairs && slice < cuts.slices; ++slice) {
    read(slice * cuts.slice_channels, floats_of(slice).channels,
         floats.data() + slice * cuts.slice_channels * channel_floats);
    cuts.pairs->fit_scales(floats_of(slice), scales);
  }

  const Buffer stored_taps(cuts.compact ? 0 : cuts.depth_of(0) * channel_floats);
  for (int slice = 0; slice < cuts.slices; ++slice, out += cuts.packed_floats()) {
    float* taps = cuts.compact ? out : stored_taps.data();
    const int depth = cuts.depth_of(slice);
    in_pairs ? cuts.pairs->quantize_weights(floats_of(slice), scales, taps)
             : read(slice * cuts.slice_channels, depth, taps);
    for (int band = 0; !cuts.compact && band < kBands; ++band) {
      (in_pairs ? cuts.pairs->products : kernels.products)
          .winograd_weights({cuts.step, band, taps, depth, width, out + band * kBandMatrices * cuts.matrix_stride,
                             cuts.matrix_stride});
    }
  }
}

}  // namespace

PackedWeights pack_weights(ProgramBuilder& builder, const ConvNode& node, const Cuts& cuts) {
  const int panels = divide_up(node.out.c, cuts.panel);
  const ChannelGains gains = cuts.pairs != nullptr ? ChannelGains(builder, node) : ChannelGains();
  const std::size_t scale_floats = round_up<std::size_t>(node.out.c, kCacheLineFloats);
  const std::size_t panel_floats = cuts.slices * cuts.packed_floats();
  const auto packer = [node, &kernels = builder.kernels(), cuts, gains, scale_floats, panel_floats](float* out,
                                                                                                    int panel) {
    const int filter = panel * cuts.panel;
    pack_one_panel(node, kernels, cuts, gains, filter, out + filter, out + scale_floats + panel * panel_floats);
  };
  const std::size_t start = builder.add_weights(scale_floats + panels * panel_floats, panels, packer);
  return {gains.offset(), start, start + scale_floats};
}

}  // namespace detector::cpu::winograd
