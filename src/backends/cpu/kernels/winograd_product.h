// The multiplications between Winograd's transforms, in floats or in pairs.
//
// A group is up to six points of different tiles that meet the same matrix, and is one register tile. The groups of a
// matrix follow each other, so its weights are read from the second-level cache once. The next weights are fetched
// meanwhile. Tensors are not: the hardware follows their rows, and prefetches only hold up the product's own loads.
#pragma once

#include "backends/cpu/kernels/tile.h"

namespace detector::cpu::winograd {
namespace {

/// Half as many as the lines of weights that a step reads, which is enough once two groups share a matrix.
constexpr int fetches_per_step(int vectors) { return kDepthStep / 2 * lines_in(vectors); }

/// Takes the groups from `g` on that have this many rows, and returns the first that has not.
template <int Rows, int Vectors, bool Resumes>
DETECTOR_NOINLINE std::ptrdiff_t multiply_groups(const Multiplication& m, std::ptrdiff_t g, Prefetcher& prefetcher) {
  constexpr int kWidth = Vectors * kLanes;
  constexpr int kInputLead = 4 * kGroupRows * kChunk;  // The inputs are read in order, often from the last-level cache.
  constexpr int kToNextChunk = kGroupRows * kChunk - kDepthStep;
  Prefetcher upcoming = prefetcher;
  do {
    const float* in = m.inputs + g * m.group_stride;
    const float* weights = m.weights + (m.groups[g].matrix - m.first_matrix) * m.matrix_stride;
    float* out = m.sums + g * kGroupRows * m.sum_stride;
    Sums<Rows, Vectors> sums;
    if constexpr (Resumes && !kPairs) {
      sums.start(out, m.sum_stride);
    } else {
      sums.clear();
    }
    const float* lead = in + kInputLead;
    std::ptrdiff_t advance = kDepthStep;
    for (int left = opaque(m.depth); left > 0; left = opaque(left - kDepthStep), lead += 3 * kChunk) {
      upcoming.fetch();
      DETECTOR_UNROLL for (int k = 0; k < kDepthStep; ++k, weights += kWidth) {
        if (k % 2 == 1 && k / 2 < 3) prefetch(lead + k / 2 * kChunk);
        sums.add_products(weights, [&](int r) { return in + r * kChunk + k; });
      }
      in += advance;
      advance ^= kDepthStep ^ kToNextChunk;
    }
    if constexpr (kPairs && Resumes) sums.dequantize_onto(m.scales + g * kGroupRows, out, m.sum_stride);
    if constexpr (kPairs && !Resumes) sums.dequantize(m.scales + g * kGroupRows);
    sums.write(out, m.sum_stride);
  } while (++g < m.group_count && m.groups[g].rows == Rows);
  prefetcher = upcoming;
  return g;
}

inline void multiply_points(const Multiplication& m) {
  with_count<kPanelVectors>(vectors_for(m.filters), [&](auto vectors) {
    constexpr int kVectors = decltype(vectors)::kValue;
    Prefetcher upcoming(m.upcoming, m.upcoming_floats * kWordBytes, m.group_count * (m.depth / kDepthStep),
                        fetches_per_step(kVectors));
    for (std::ptrdiff_t g = 0; g < m.group_count;) {
      with_count<kGroupRows>(m.groups[g].rows, [&](auto rows) DETECTOR_ALWAYS_INLINE {
        constexpr int kRows = decltype(rows)::kValue;
        g = m.resume ? multiply_groups<kRows, kVectors, true>(m, g, upcoming)
                     : multiply_groups<kRows, kVectors, false>(m, g, upcoming);
      });
    }
  });
}

}  // namespace
}  // namespace detector::cpu::winograd
