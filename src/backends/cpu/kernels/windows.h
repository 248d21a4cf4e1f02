// Windows that keep their channels apart: depthwise convolutions and pools.
#pragma once

#include "backends/cpu/kernels/storage.h"
#include "backends/cpu/kernels/tile.h"

namespace detector::cpu {
namespace {

/// How the channels of a group meet. In a group narrower than a vector, the sums move on by one lane within their
/// group before each pass, so each meets every channel and ends where it began. In a wider one, each pass broadcasts
/// one channel.
enum class Grouping { none, rotate, broadcast };

/// The outputs from `x` on. Ten sums and one row of taps fill AVX2's registers, and each loaded pixel serves every tap
/// that covers it.
template <int Size, int Step, Grouping Groups, int Pixels>
DETECTOR_INLINE void depthwise_tile(const DepthwiseRow& row, std::ptrdiff_t x) {
  constexpr bool kBroadcasts = Groups == Grouping::broadcast;
  const std::ptrdiff_t stride = row.in_stride;
  const int group = Groups == Grouping::none ? 1 : row.group;
  const Bits previous = (lane_numbers() & -group) | ((lane_numbers() - 1) & (group - 1));
  const float* weights = row.weights;
  for (int c = 0; c < row.channels; c += kLanes) {
    Sums<Pixels, 1> sums;
    sums.start_each_row(weights);
    weights += kLanes;
    for (int pass = 0; pass < group; ++pass) {
      if constexpr (Groups == Grouping::rotate) {
        DETECTOR_UNROLL for (int i = 0; i < Pixels; ++i) sums.values[i][0] = permute(sums.values[i][0], previous);
      }
      const std::ptrdiff_t corner = x * Step * stride + (kBroadcasts ? (c & -group) + pass : c);
      DETECTOR_UNROLL for (int dy = 0; dy < Size; ++dy) {
        Vec taps[Size];
        DETECTOR_UNROLL for (int dx = 0; dx < Size; ++dx, weights += kLanes) taps[dx] = load_once(weights);
        const float* in = row.rows[dy] + corner;
        DETECTOR_UNROLL for (int column = 0; column < (Pixels - 1) * Step + Size; ++column, in = opaque(in + stride)) {
          const Vec pixel = kBroadcasts ? splat(*in) : load_once(in);
          DETECTOR_UNROLL for (int dx = 0; dx < Size; ++dx) {
            const int start = column - dx;
            if (start >= 0 && start % Step == 0 && start < Pixels * Step) {
              add_product(sums.values[start / Step][0], pixel, taps[dx]);
            }
          }
        }
      }
    }
    sums.write(row.out + x * row.out_stride + c, row.out_stride, LeakyRelu(row.negative_slope));
  }
}

template <int Size, int Step, Grouping Groups, int Pixels>
DETECTOR_NOINLINE void depthwise_tiles(const DepthwiseRow& row, int x, int end) {
  for (; x < end; x += Pixels) depthwise_tile<Size, Step, Groups, Pixels>(row, smaller(x, row.width - Pixels));
}

/// The last tile steps back over its neighbour, and 13 pixels are two tiles of 7: a short one would wait on the FMAs.
template <int Size, int Step, Grouping Groups>
void depthwise_row(const DepthwiseRow& row) {
  const int width = row.width;
  if (width < 7) return depthwise_tiles<Size, Step, Groups, 1>(row, 0, width);
  // Seven taps leave AVX2 no room for ten sums.
  if constexpr (Size == kLargestDepthwise) return depthwise_tiles<Size, Step, Groups, 7>(row, 0, width);
  const int left = width % 10;
  const int tens_end = width < 10 ? 0 : left == 0 || left > 7 ? width : left > 4 ? width - left : width - left - 10;
  if (tens_end > 0) depthwise_tiles<Size, Step, Groups, 10>(row, 0, tens_end);
  if (tens_end < width) depthwise_tiles<Size, Step, Groups, 7>(row, tens_end, width);
}

inline void depthwise(const DepthwiseRow& row) {
  with_count<2>(row.step, [&](auto step) {
    constexpr int kStep = decltype(step)::kValue;
    if (row.group >= kLanes) return depthwise_row<3, kStep, Grouping::broadcast>(row);
    if (row.group > 1) return depthwise_row<3, kStep, Grouping::rotate>(row);
    if (row.size == kLargestDepthwise) return depthwise_row<kLargestDepthwise, 1, Grouping::none>(row);
    row.size == 3 ? depthwise_row<3, kStep, Grouping::none>(row) : depthwise_row<5, kStep, Grouping::none>(row);
  });
}

template <class Element>
void widen(const void* first, std::ptrdiff_t in_stride, float* out, std::ptrdiff_t out_stride, int rows, int channels) {
  const auto* in = static_cast<const Element*>(first);
  constexpr int kLeadRows = 12;
  for (int row = 0; row < rows; ++row, in += in_stride, out += out_stride) {
    for (int c = 0; c < channels; c += kLanes) {
      prefetch(in + kLeadRows * in_stride + c);
      store(out + c, load_once(in + c));
    }
  }
}

/// The commonest pool, without the bookkeeping of clipped windows.
template <class Element>
void pool_2x2(const PoolRow& row) {
  const std::ptrdiff_t stride = row.in_stride;
  const auto* upper = static_cast<const Element*>(row.in);
  const Element* lower = upper + row.in_width * stride;
  auto* out = static_cast<Element*>(row.out);
  for (int x = 0; x < row.width; ++x, upper += 2 * stride, lower += 2 * stride, out += row.out_stride) {
    for (int c = 0; c < row.channels; c += kLanes) {
      store(out + c, larger(larger(load(upper + c), load(upper + stride + c)),
                            larger(load(lower + c), load(lower + stride + c))));
    }
  }
}

/// Folds `columns` cells of each row under the window into Vectors vectors of `out`.
template <int Vectors, class Element>
DETECTOR_INLINE void pool_cells(const PoolRow& row, const Element* corner, int columns, Element* out) {
  Vec folded[Vectors];
  DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) folded[v] = row.mean ? Vec{} : load(corner + v * kLanes);
  for (int dy = 0; dy < row.rows; ++dy) {
    const Element* cell = corner + static_cast<std::ptrdiff_t>(dy) * row.in_width * row.in_stride;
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

template <class Element>
void pool(const PoolRow& row) {
  if (!row.mean && row.rows == 2 && row.size == 2 && row.step == 2 && row.before == 0 &&
      2 * row.width <= row.in_width) {
    return pool_2x2<Element>(row);
  }
  constexpr int kVectors = 4;
  for (int x = 0; x < row.width; ++x) {
    const int start = x * row.step - row.before;
    const int first = start < 0 ? 0 : start;
    const int columns = smaller(start + row.size, row.in_width) - first;
    const Element* corner = static_cast<const Element*>(row.in) + first * row.in_stride;
    Element* out = static_cast<Element*>(row.out) + x * row.out_stride;
    int c = 0;
    for (; c + kVectors * kLanes <= row.channels; c += kVectors * kLanes) {
      pool_cells<kVectors>(row, corner + c, columns, out + c);
    }
    for (; c < row.channels; c += kLanes) pool_cells<1>(row, corner + c, columns, out + c);
  }
}

}  // namespace
}  // namespace detector::cpu
