// Winograd's transform of the weights, in floats or in pairs of integers.
#pragma once

#include "backends/cpu/kernels/winograd_points.h"
#include "backends/cpu/kernels/words.h"

namespace detector::cpu::winograd {
namespace {

/// Writes two rows of matrices, which share their arithmetic.
template <int Step, int Upper, int Lower>
DETECTOR_NOINLINE void transform_band(const WeightTransform& t) {
  const std::ptrdiff_t width = vectors_for(t.filters) * kLanes;
  const std::ptrdiff_t stride = t.matrix_stride;
  const float* taps = t.taps;
  float* out = t.matrices;
  const auto tap = [&](int index) { return reinterpret_cast<WordVec>(load(taps + index * width)); };
  for (int left = t.depth; left > 0; --left, taps += (kTaps - 1) * width) {
    for (std::ptrdiff_t f = 0; f < width; f += kLanes, taps += kLanes, out += kLanes) {
      WordVec columns[3][kMatrixSide];
      DETECTOR_UNROLL for (int x = 0; x < 3; ++x) Points<Step>::from_taps(tap(x), tap(3 + x), tap(6 + x), columns[x]);
      float* to = out;
      DETECTOR_UNROLL for (int pass = 0; pass < 2; ++pass) {
        const int i = pass == 0 ? Upper : Lower;
        WordVec row[kMatrixSide];
        Points<Step>::from_taps(columns[0][i], columns[1][i], columns[2][i], row);
        DETECTOR_UNROLL for (int j = 0; j < kMatrixSide; ++j, to = opaque(to + stride)) {
          store(to, reinterpret_cast<Vec>(row[j]));
        }
      }
    }
  }
}

inline void transform_weights(const WeightTransform& t) {
  with_count<2>(t.step, [&](auto step) {
    constexpr int kStep = decltype(step)::kValue;
    if (t.band == 0) return transform_band<kStep, 0, 5>(t);
    t.band == 1 ? transform_band<kStep, 1, 2>(t) : transform_band<kStep, 3, 4>(t);
  });
}

}  // namespace
}  // namespace detector::cpu::winograd
