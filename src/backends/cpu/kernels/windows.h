// Windows that keep their channels apart: depthwise convolutions and pools.
#pragma once

#include "backends/cpu/kernels/product.h"

namespace detector::cpu {
namespace {

// Ten sums and one row of weights fill AVX2's registers, and each loaded pixel serves every tap that covers it.
constexpr int kDepthwisePixels = 10;

/// Computes outputs from `x` on while whole tiles fit. Returns the first that is left.
template <int Size, int Step, int Pixels>
DETECTOR_NOINLINE int depthwise_tiles(const DepthwiseRow& row, int x) {
  const std::ptrdiff_t stride = row.in_stride;
  for (; x + Pixels <= row.width; x += Pixels) {
    const float* weights = row.weights;
    for (int c = 0; c < row.channels; c += kLanes) {
      Sums<Pixels, 1> sums;
      sums.start(weights, 0);
      weights += kLanes;
      for (int dy = 0; dy < Size; ++dy) {
        Vec taps[Size];
        DETECTOR_UNROLL for (int dx = 0; dx < Size; ++dx, weights += kLanes) taps[dx] = load_once(weights);
        const float* in = row.rows[dy] + x * Step * stride + c;
        DETECTOR_UNROLL for (int column = 0; column < (Pixels - 1) * Step + Size; ++column, in += stride) {
          const Vec pixel = load_once(in);
          DETECTOR_UNROLL for (int dx = 0; dx < Size; ++dx) {
            const int start = column - dx;
            if (start >= 0 && start % Step == 0 && start < Pixels * Step) {
              sums.values[start / Step][0] += pixel * taps[dx];
            }
          }
        }
      }
      sums.bend(row.curve.slope);
      sums.write(row.out + x * row.out_stride + c, row.out_stride);
    }
  }
  return x;
}

template <int Size, int Step>
void depthwise_row(const DepthwiseRow& row) {
  int x = depthwise_tiles<Size, Step, kDepthwisePixels>(row, 0);
  if (x < row.width) x = depthwise_tiles<Size, Step, 3>(row, x);
  if (x < row.width) depthwise_tiles<Size, Step, 1>(row, x);
}

inline void depthwise(const DepthwiseRow& row) {
  if (row.size == 3) {
    row.step == 1 ? depthwise_row<3, 1>(row) : depthwise_row<3, 2>(row);
  } else {
    row.step == 1 ? depthwise_row<kLargestDepthwise, 1>(row) : depthwise_row<kLargestDepthwise, 2>(row);
  }
  if (row.curve.activation == Activation::linear) return;
  with_curve(row.curve,
             [&](auto function) { apply_curve(function, row.out, row.out_stride, row.width, row.channels); });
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
