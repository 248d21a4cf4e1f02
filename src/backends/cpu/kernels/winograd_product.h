// The multiplications between Winograd's transforms.
#pragma once

#include "backends/cpu/kernels/tile.h"

namespace detector::cpu::winograd {
namespace {

/// Half as many as the lines of weights that a chunk reads, which is enough once two groups share a matrix.
constexpr int fetches_per_chunk(int vectors) { return kChunk / 2 * lines_in(vectors); }

template <int Rows, int Vectors>
DETECTOR_INLINE void multiply_group(const Multiplication& m, const float* in, const float* weights, float* out,
                                    Prefetcher& upcoming) {
  constexpr int kWidth = Vectors * kLanes;
  constexpr int kSteps = 8;
  constexpr int kInputLead = 4 * kGroupRows * kChunk;  // The inputs are read in order, often from the last-level cache.
  Sums<Rows, Vectors> sums;
  if (m.resume) {
    sums.start(out, m.sum_stride);
  } else {
    sums.clear();
  }
  for (int chunk = 0; chunk < m.chunks; ++chunk, in += (kGroupRows - 1) * kChunk) {
    const float* lead = in + kInputLead;
    for (int part = 0; part < kChunk / kSteps; ++part, in += kSteps, lead += 3 * kChunk) {
      DETECTOR_UNROLL for (int k = 0; k < kSteps; ++k, weights += kWidth) {
        if (k % 2 == 0) upcoming.fetch<lines_in(Vectors)>();
        if (k % 2 == 1 && k / 2 < 3) prefetch(lead + k / 2 * kChunk);
        sums.add_products(weights, [&](int r) { return in + r * kChunk + k; });
      }
    }
  }
  sums.write(out, m.sum_stride);
}

/// Fetches what the output transform will write and add for one row of one tile.
template <int Vectors>
DETECTOR_INLINE void prefetch_outputs(const OutputTransform& t, int index) {
  if (index >= t.tile_count * kOutputs) return;
  const Tile& tile = t.tiles[index / kOutputs];
  const int y = index % kOutputs;
  if (y >= tile.height) return;
  if (t.pooled) {
    const std::ptrdiff_t pixel = static_cast<std::ptrdiff_t>((tile.y + y) / 2) * t.width + tile.x / 2 + y % 2;
    return prefetch_tile<1, Vectors, kSecondLevel>(t.out + pixel * t.out_stride, 0);
  }
  const std::ptrdiff_t pixel = static_cast<std::ptrdiff_t>(tile.y + y) * t.width + tile.x;
  prefetch_tile<kOutputs, Vectors, kSecondLevel>(t.out + pixel * t.out_stride, t.out_stride);
  if (t.epilogue.residual == nullptr) return;
  const std::ptrdiff_t stride = t.epilogue.residual_stride;
  prefetch_tile<kOutputs, Vectors, kSecondLevel>(t.epilogue.residual + pixel * stride, stride);
}

/// Fetches one row of one tile's inputs, without the columns that it shares with the tile before.
DETECTOR_INLINE void prefetch_inputs(const UpcomingTiles& upcoming, int index) {
  const InputTransform& t = upcoming.transform;
  const int side = t.step == 1 ? kSide<1> : kSide<2>;
  const int number = t.step == 1 ? index / kSide<1> : index / kSide<2>;
  if (number >= upcoming.count) return;
  const Tile& tile = upcoming.tiles[number];
  const int columns = kOutputs * t.step;
  const std::ptrdiff_t y = tile.y * t.step - t.top + index - number * side;
  const float* pixel = t.in + (y * t.width + tile.x * t.step - t.left + side - columns) * t.stride;
  for (int x = 0; x < columns; ++x, pixel += t.stride) {
    for (int c = 0; c < t.channels; c += kLineFloats) prefetch<kSecondLevel>(pixel + c);
  }
}

template <int Vectors>
DETECTOR_NOINLINE void multiply_groups(const Multiplication& m) {
  Prefetcher upcoming(m.upcoming, m.upcoming_floats,
                      static_cast<std::ptrdiff_t>(m.group_count) * m.chunks * fetches_per_chunk(Vectors));
  const float* in = m.inputs;
  float* out = m.sums;
  for (int g = 0; g < m.group_count; ++g, in += m.group_stride, out += kGroupRows * m.sum_stride) {
    if (m.next != nullptr) prefetch_outputs<Vectors>(*m.next, g);
    if (m.next_tiles != nullptr) prefetch_inputs(*m.next_tiles, g);
    const float* weights = m.weights + m.groups[g].matrix * m.matrix_stride;
    with_count<kGroupRows>(m.groups[g].rows, [&](auto rows) DETECTOR_ALWAYS_INLINE {
      multiply_group<decltype(rows)::kValue, Vectors>(m, in, weights, out, upcoming);
    });
  }
}

inline void multiply_points(const Multiplication& m) {
  with_count<kPanelVectors>(vectors_for(m.filters),
                            [&](auto vectors) { multiply_groups<decltype(vectors)::kValue>(m); });
}

}  // namespace
}  // namespace detector::cpu::winograd
