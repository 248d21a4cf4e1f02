// Attention for a panel of queries, one in each lane, so that the softmax needs no sum across a vector. Keys and values
// are read where they lie, a block at a time. The sums so far are rescaled whenever a block raises a query's largest
// score (an online softmax), so the memory does not grow with the number of keys.
#pragma once

#include "backends/cpu/kernels/tile.h"

namespace detector::cpu {
namespace {

inline constexpr int kTileRows = 6;

/// Element (row, k) is first[row·row_stride + k·depth_stride].
struct StridedMatrix {
  const float* first;
  std::ptrdiff_t row_stride;
  std::ptrdiff_t depth_stride;
  int rows;
  int depth;
};

/// out[row][query] = Σ matrix(row, k) · panel[k][query], plus carry[query] · out[row][query] if there is a carry.
template <int Vectors>
DETECTOR_NOINLINE void multiply_queries(const StridedMatrix& matrix, const float* panel, const float* carry,
                                        float* out) {
  constexpr int kWidth = Vectors * kLanes;
  const int tiles = (matrix.rows + kTileRows - 1) / kTileRows;
  for (int tile = 0; tile < tiles; ++tile) {
    const int row = matrix.rows * tile / tiles;
    with_count<kTileRows>(matrix.rows * (tile + 1) / tiles - row, [&](auto rows) DETECTOR_ALWAYS_INLINE {
      constexpr int kRows = decltype(rows)::kValue;
      Sums<kRows, Vectors> sums;
      if (carry == nullptr) {
        sums.clear();
      } else {
        sums.start(out + row * kWidth, kWidth);
        sums.scale_each_row(carry);
      }
      StridedRows<kRows> in(matrix.first + row * matrix.row_stride, matrix.row_stride);
      const std::ptrdiff_t step = matrix.depth_stride;
      for (const float *weights = panel, *end = panel + matrix.depth * kWidth; weights < end; weights += kWidth) {
        sums.add_products(weights, [&](int r) { return in.at(r, 0); });
        in.advance(step);
      }
      sums.write(out + row * kWidth, kWidth);
    });
  }
}

template <int Vectors>
void attend_panel(const AttentionPanel& p) {
  constexpr int kWidth = Vectors * kLanes;
  float* queries = p.scratch;                         // [channel][query]
  float* mixed = queries + p.key_channels * kWidth;   // [channel][query]
  float* scores = mixed + p.value_channels * kWidth;  // [key][query]
  for (int q = 0; q < kWidth; ++q) {
    const float* query = p.queries + smaller(q, p.query_count - 1) * p.query_stride;
    for (int c = 0; c < p.key_channels; ++c) queries[c * kWidth + q] = p.scale * query[c];
  }

  Vec largest[Vectors];
  Vec total[Vectors] = {};
  for (Vec& start : largest) start = splat(-__FLT_MAX__);
  float carry[kWidth];
  for (int first = 0; first < p.key_count; first += kAttentionKeys) {
    const int keys = smaller(kAttentionKeys, p.key_count - first);
    multiply_queries<Vectors>({p.keys + first * p.key_stride, p.key_stride, 1, keys, p.key_channels}, queries, nullptr,
                              scores);
    Vec raised[Vectors];
    DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) raised[v] = largest[v];
    for (const float* score = scores; score < scores + keys * kWidth; score += kWidth) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) raised[v] = larger(load(score + v * kLanes), raised[v]);
    }
    DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Vec factor = exponential(largest[v] - raised[v], 0);
      store(carry + v * kLanes, factor);
      total[v] *= factor;
      largest[v] = raised[v];
    }
    for (float* score = scores; score < scores + keys * kWidth; score += kWidth) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) {
        const Vec share = exponential(load(score + v * kLanes) - raised[v], 0);
        store(score + v * kLanes, share);
        total[v] += share;
      }
    }
    multiply_queries<Vectors>({p.values + first * p.value_stride, 1, p.value_stride, p.value_channels, keys}, scores,
                              first == 0 ? nullptr : carry, mixed);
  }

  // 0 · largest is NaN after a score that was NaN or infinite, which the exponential's bit arithmetic could lose.
  for (int v = 0; v < Vectors; ++v) store(carry + v * kLanes, 1.0F / (total[v] + 0.0F * largest[v]));
  for (int q = 0; q < p.query_count; ++q) {
    float* out = p.out + q * p.out_stride;
    for (int c = 0; c < p.value_channels; ++c) out[c] = mixed[c * kWidth + q] * carry[q];
  }
}

inline void attend(const AttentionPanel& p) {
  with_count<kPanelVectors>(vectors_for(p.query_count),
                            [&](auto vectors) { attend_panel<decltype(vectors)::kValue>(p); });
}

}  // namespace
}  // namespace detector::cpu
