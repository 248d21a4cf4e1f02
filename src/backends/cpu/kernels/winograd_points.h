// Winograd's method along one side of a tile, for each stride: from taps to matrices, from inputs to points, and from
// the points' sums to four outputs. The divisors go with the inputs, as weights may be transformed in every frame.
//
// A tile of fewer than four outputs does not depend on its last inputs, so they may be anything. They are chosen to
// make points vanish, and those are then not multiplied at all.
#pragma once

#include "backends/cpu/kernels.h"
#include "backends/cpu/kernels/simd.h"

namespace detector::cpu::winograd {
namespace {

template <int Step>
struct Points;

/// F(4, 3) at 0, 1, −1, 2, −2 and infinity. One output needs only 0 and ±1, two need ±1 and ±2, and three need all the
/// finite points.
template <>
struct Points<1> {
  static constexpr float kDivisors[kSide<1>] = {4, -6, -6, 24, 24, 1};

  static DETECTOR_INLINE void from_taps(Vec g0, Vec g1, Vec g2, Vec (&at)[kMatrixSide]) {
    const Vec even_at_one = g0 + g2;
    const Vec even_at_two = g0 + 4.0F * g2;
    const Vec odd_at_two = g1 + g1;
    at[0] = g0;
    at[1] = even_at_one + g1;
    at[2] = even_at_one - g1;
    at[3] = even_at_two + odd_at_two;
    at[4] = even_at_two - odd_at_two;
    at[5] = g2;
  }

  static DETECTOR_INLINE void from_inputs(Vec (&d)[kSide<1>], int outputs) {
    if (outputs == 1) {
      d[3] = d[1];
      d[4] = d[2];
    } else if (outputs == 2) {
      d[4] = d[2] + 4.0F * (d[2] - d[0]);
    }
    const Vec even_at_one = d[4] - 4.0F * d[2];
    const Vec odd_at_one = d[3] - 4.0F * d[1];
    const Vec even_at_two = d[4] - d[2];
    const Vec odd_at_two = d[3] - d[1];
    d[0] = even_at_two + 4.0F * (d[0] - d[2]);
    d[5] = (d[5] - d[3]) - 4.0F * odd_at_two;
    d[1] = even_at_one + odd_at_one;
    d[2] = even_at_one - odd_at_one;
    d[3] = even_at_two + 2.0F * odd_at_two;
    d[4] = even_at_two - 2.0F * odd_at_two;
  }

  static DETECTOR_INLINE void to_outputs(const Vec (&m)[kSide<1>], Vec (&y)[kOutputs]) {
    const Vec even_at_one = m[1] + m[2];
    const Vec odd_at_one = m[1] - m[2];
    const Vec even_at_two = m[3] + m[4];
    const Vec odd_at_two = m[3] - m[4];
    y[0] = m[0] + even_at_one + even_at_two;
    y[1] = odd_at_one + 2.0F * odd_at_two;
    y[2] = even_at_one + 4.0F * even_at_two;
    y[3] = odd_at_one + 8.0F * odd_at_two + m[5];
  }
};

/// The five even inputs meet the outer taps, which is F(4, 2) at 0, 1, −1, 2 and infinity. The four odd inputs meet the
/// middle tap as they are. Of the first five, one output needs ±1, two need 0 too, and three need all the finite ones.
template <>
struct Points<2> {
  static constexpr float kDivisors[kSide<2>] = {2, -2, -6, 6, 1, 1, 1, 1, 1};

  static DETECTOR_INLINE void from_taps(Vec g0, Vec g1, Vec g2, Vec (&at)[kMatrixSide]) {
    at[0] = g0;
    at[1] = g0 + g2;
    at[2] = g0 - g2;
    at[3] = at[1] + g2;
    at[4] = g2;
    at[5] = g1;
  }

  static DETECTOR_INLINE void from_inputs(Vec (&d)[kSide<2>], int outputs) {
    const Vec odd[kOutputs] = {d[1], d[3], d[5], d[7]};
    const Vec e0 = d[0];
    const Vec e1 = d[2];
    const Vec e2 = outputs == 1 ? e0 : d[4];
    const Vec e3 = outputs <= 2 ? e1 : d[6];
    const Vec at_two = e3 - e1;
    d[0] = at_two + 2.0F * (e0 - e2);
    d[1] = (e3 - e2) - 2.0F * e1;
    d[2] = (e3 - e2) + 2.0F * (e1 - e2);
    d[3] = at_two;
    d[4] = (d[8] - e2) - 2.0F * at_two;
    DETECTOR_UNROLL for (int i = 0; i < kOutputs; ++i) d[5 + i] = odd[i];
  }

  static DETECTOR_INLINE void to_outputs(const Vec (&m)[kSide<2>], Vec (&y)[kOutputs]) {
    const Vec even_at_one = m[1] + m[2];
    const Vec odd_at_one = m[1] - m[2];
    y[0] = (m[0] + m[3]) + (even_at_one + m[5]);
    y[1] = (odd_at_one + m[6]) + 2.0F * m[3];
    y[2] = (even_at_one + m[7]) + 4.0F * m[3];
    y[3] = (odd_at_one + m[8]) + (m[4] + 8.0F * m[3]);
  }
};

}  // namespace
}  // namespace detector::cpu::winograd
