// Windows that keep their channels apart: depthwise convolutions and pools.
#pragma once

#include "backends/cpu/kernels/tile.h"

namespace detector::cpu {
namespace {

/// The outputs from `x` on. Ten sums and one row of taps fill AVX2's registers, and each loaded pixel serves every tap
/// that covers it.
template <int Size, int Step, bool Grouped, int Pixels>
DETECTOR_INLINE void depthwise_tile(const DepthwiseRow& row, std::ptrdiff_t x) {
  const std::ptrdiff_t stride = row.in_stride;
  const int span = Grouped ? row.span : 1;
  const float* weights = row.weights;
  for (int c = 0; c < row.channels; c += kLanes) {
    Sums<Pixels, 1> sums;
    sums.start_each_row(weights);
    weights += kLanes;
    const std::ptrdiff_t corner = x * Step * stride + (c & -span);
    DETECTOR_UNROLL for (int dy = 0; dy < Size; ++dy) {
      for (int k = 0; k < span; ++k) {
        Vec taps[Size];
        DETECTOR_UNROLL for (int dx = 0; dx < Size; ++dx, weights += kLanes) taps[dx] = load_once(weights);
        const float* in = row.rows[dy] + corner + k;
        DETECTOR_UNROLL for (int column = 0; column < (Pixels - 1) * Step + Size; ++column, in = opaque(in + stride)) {
          const Vec pixel = Grouped ? splat(*in) : load_once(in);
          DETECTOR_UNROLL for (int dx = 0; dx < Size; ++dx) {
            const int start = column - dx;
            if (start >= 0 && start % Step == 0 && start < Pixels * Step) {
              add_product(sums.values[start / Step][0], pixel, taps[dx]);
            }
          }
        }
      }
    }
    sums.bend(row.curve.kink);
    sums.write(row.out + x * row.out_stride + c, row.out_stride);
  }
}

template <int Size, int Step, bool Grouped, int Pixels>
DETECTOR_NOINLINE void depthwise_tiles(const DepthwiseRow& row, int x, int end) {
  for (; x < end; x += Pixels) depthwise_tile<Size, Step, Grouped, Pixels>(row, smaller(x, row.width - Pixels));
}

/// The last tile steps back over its neighbour, and 13 pixels are two tiles of 7: a short one would wait on the FMAs.
template <int Size, int Step, bool Grouped>
void depthwise_row(const DepthwiseRow& row) {
  const int width = row.width;
  if (width < 7) return depthwise_tiles<Size, Step, Grouped, 1>(row, 0, width);
  // Seven taps leave AVX2 no room for ten sums.
  if constexpr (Size == kLargestDepthwise) return depthwise_tiles<Size, Step, Grouped, 7>(row, 0, width);
  const int left = width % 10;
  const int tens_end = width < 10 ? 0 : left == 0 || left > 7 ? width : left > 4 ? width - left : width - left - 10;
  if (tens_end > 0) depthwise_tiles<Size, Step, Grouped, 10>(row, 0, tens_end);
  if (tens_end < width) depthwise_tiles<Size, Step, Grouped, 7>(row, tens_end, width);
}

inline void depthwise(const DepthwiseRow& row) {
  with_count<2>(row.step, [&](auto step) {
    constexpr int kStep = decltype(step)::kValue;
    if (row.span > 1) return depthwise_row<3, kStep, true>(row);
    if (row.size == kLargestDepthwise) return depthwise_row<kLargestDepthwise, 1, false>(row);
    row.size == 3 ? depthwise_row<3, kStep, false>(row) : depthwise_row<5, kStep, false>(row);
  });
  if (row.curve.activation == Activation::linear) return;
  with_curve(row.curve,
             [&](auto function) { apply_curve(function, row.out, row.out_stride, row.width, row.channels); });
}

inline void copy(const float* in, std::ptrdiff_t in_stride, float* out, std::ptrdiff_t out_stride, int rows,
                 int channels) {
  constexpr int kLeadRows = 12;
  for (int row = 0; row < rows; ++row, in += in_stride, out += out_stride) {
    for (int c = 0; c < channels; c += kLanes) {
      prefetch(in + kLeadRows * in_stride + c);
      store(out + c, load_once(in + c));
    }
  }
}

/// The commonest pool, without the bookkeeping of clipped windows.
inline void pool_pairs(const PoolRow& row) {
  const std::ptrdiff_t stride = row.in_stride;
  const float* upper = row.in;
  const float* lower = upper + row.in_width * stride;
  float* out = row.out;
  for (int x = 0; x < row.width; ++x, upper += 2 * stride, lower += 2 * stride, out += row.out_stride) {
    for (int c = 0; c < row.channels; c += kLanes) {
      store(out + c, larger(larger(load(upper + c), load(upper + stride + c)),
                            larger(load(lower + c), load(lower + stride + c))));
    }
  }
}

/// Folds `columns` cells of each row under the window into Vectors vectors of `out`.
template <int Vectors>
DETECTOR_INLINE void pool_cells(const PoolRow& row, const float* corner, int columns, float* out) {
  Vec folded[Vectors];
  DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) folded[v] = row.mean ? Vec{} : load(corner + v * kLanes);
  for (int dy = 0; dy < row.rows; ++dy) {
    const float* cell = corner + static_cast<std::ptrdiff_t>(dy) * row.in_width * row.in_stride;
    for (int dx = 0; dx < columns; ++dx, cell += row.in_stride) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) {
        const Vec values = load(cell + v * kLanes);
        folded[v] = row.mean ? folded[v] + values : larger(values, folded[v]);
      }
    }
  }
  const float share = row.mean ? 1 / static_cast<float>(row.rows * columns) : 1;
  DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) store(out + v * kLanes, folded[v] * share);
}

inline void pool(const PoolRow& row) {
  if (!row.mean && row.rows == 2 && row.size == 2 && row.step == 2 && row.before == 0 &&
      2 * row.width <= row.in_width) {
    return pool_pairs(row);
  }
  constexpr int kVectors = 4;
  for (int x = 0; x < row.width; ++x) {
    const int start = x * row.step - row.before;
    const int first = start < 0 ? 0 : start;
    const int columns = smaller(start + row.size, row.in_width) - first;
    const float* corner = row.in + first * row.in_stride;
    float* out = row.out + x * row.out_stride;
    int c = 0;
    for (; c + kVectors * kLanes <= row.channels; c += kVectors * kLanes) {
      pool_cells<kVectors>(row, corner + c, columns, out + c);
    }
    for (; c < row.channels; c += kLanes) pool_cells<1>(row, corner + c, columns, out + c);
  }
}

}  // namespace
}  // namespace detector::cpu
