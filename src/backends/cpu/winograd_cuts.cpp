#include "backends/cpu/winograd_cuts.h"

#include <algorithm>

#include "backends/cpu/winograd_tiles.h"

namespace detector::cpu::winograd {
namespace {

constexpr int kMostStoredSliceWords = 256;
/// A band of transformed weights shares the second-level cache with the inputs, the sums and the next 3×3 weights.
constexpr int kBandSixteenths = 3;
/// A longer sum would leave each of its values fewer bits.
constexpr int kMostPairSliceChannels = 128;

/// A layer as the caches see it.
struct Sizes {
  int step;
  std::ptrdiff_t tiles;
  int words;
  int filters;

  std::size_t weights() const { return static_cast<std::size_t>(words) * filters; }
};

Sizes sizes_of(const ConvNode& node, int words) {
  return {node.conv.window.x.stride, Tiling::count_tiles(node.out), round_up(words, kChunk), node.out.c};
}

/// Transformed weights are four times the size. Those that would not fit the second-level cache, or of a map so small
/// that each would be read for only a few tiles, stay compact. They are transformed band by band in every frame, which
/// costs less than reading them from memory would.
bool stays_compact(const Sizes& layer, const Caches& caches) {
  constexpr std::size_t kMostStored = std::size_t{80} * 96;
  constexpr std::size_t kMostOnSmallMap = std::size_t{64} * 64;
  constexpr int kSmallMapTiles = 100;
  const std::size_t cached = caches.last_level_bytes / 2 / (kMatrices * sizeof(float));
  return layer.weights() > std::min(layer.tiles <= kSmallMapTiles ? kMostOnSmallMap : kMostStored, cached);
}

/// The floats of the second-level cache that stored weights leave if they stay there from block to block. Below zero,
/// each block has to fetch them again.
int room_beside_weights(const Sizes& layer, const Caches& caches) {
  return stays_compact(layer, caches) ? -1 : caches.sixteenths(12) - kMatrices * static_cast<int>(layer.weights());
}

/// The most tiles in a block.
int block_tiles(const Sizes& layer, int panel, const Caches& caches) {
  // Each block transforms compact weights again, so it is as large as its sums allow.
  if (stays_compact(layer, caches)) return Tiling::kMostBlockTiles / layer.step;
  const int group_points = tile_points(layer.step) * kGroupRows;
  // Weights that can stay in the second-level cache must not be pushed out by a block's inputs and sums.
  const int room = room_beside_weights(layer, caches);
  if (room >= 0) return std::clamp(room / (layer.words + panel) / group_points, 1, 4) * kGroupRows;
  // Otherwise the transformed inputs should stay there, while each weight serves a few groups. One tile more is better
  // than a further pass over the weights.
  return std::clamp(caches.sixteenths(8) / layer.words / group_points, layer.step == 1 ? 3 : 2, 4) * kGroupRows + 1;
}

}  // namespace

Cuts::Cuts(const ConvNode& node, const Isa& isa, const Resources& resources)
    : pairs(winograd_takes_pairs(node, isa, resources) ? isa.pairs : nullptr),
      step(node.conv.window.x.stride),
      channels(node.in.c) {
  const Kernels& kernels = *isa.kernels;
  const Caches& caches = resources.caches;
  const int threads = resources.threads;
  const Sizes layer = sizes_of(node, words(channels));
  compact = stays_compact(layer, caches);
  weights_stay = room_beside_weights(layer, caches) >= 0;
  const int most_tiles = block_tiles(layer, std::min(kernels.panel, node.out.c), caches);
  const auto least_blocks = static_cast<int>(divide_up<std::ptrdiff_t>(layer.tiles, most_tiles));
  shared = threads > 1 && least_blocks < threads;
  blocks = shared ? least_blocks : count_parts(layer.tiles, most_tiles, threads);

  // Panels are even, as a narrow one loads more for each product: 80 filters are 48 + 32 rather than 64 + 16.
  const int panels = std::max(divide_up(node.out.c, kernels.panel), shared ? divide_up(threads, blocks) : 1);
  panel = std::max(round_up(divide_up(node.out.c, panels), kernels.lanes),
                   std::min(2 * kernels.lanes, round_up(node.out.c, kernels.lanes)));

  const int band_words = caches.sixteenths(kBandSixteenths) / kBandMatrices / panel;
  const int most_channels = pairs != nullptr ? kMostPairSliceChannels
                            : compact        ? std::max(2 * kChunk, band_words)
                                             : kMostStoredSliceWords;
  slices = divide_up(channels, most_channels);
  slice_channels = round_up(divide_up(channels, slices), kChunk);
  slices = divide_up(channels, slice_channels);
  // The extra lines keep the 36 streams of a transform out of each other's cache sets.
  group_stride = kGroupRows * round_up(words(slice_channels), kChunk) + kChunk;
  matrix_stride = words(slice_channels) * panel + kChunk;
}

int Cuts::words(int count) const {
  return pairs != nullptr ? round_up(count, 2 * kDepthStep) / 2 : round_up(count, kDepthStep);
}

double scratch_bytes(const ConvNode& node, const Caches& caches) {
  const Sizes layer = sizes_of(node, node.in.c);
  const auto tiles = std::min<std::ptrdiff_t>(layer.tiles, block_tiles(layer, kWidestPanel, caches));
  const auto points = static_cast<double>(round_up<std::ptrdiff_t>(tiles, kGroupRows) * tile_points(layer.step));
  return (points * (layer.words + kWidestPanel) +
          (stays_compact(layer, caches) ? caches.sixteenths(kBandSixteenths) : 0)) *
         sizeof(float);
}

}  // namespace detector::cpu::winograd
