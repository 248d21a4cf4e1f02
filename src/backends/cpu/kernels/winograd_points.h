// Winograd's method along one side of a tile, for each stride: from taps to matrices, from inputs to points, and from
// the points' sums to four outputs. The divisors go with the outputs, where they cost least. Weights are then only
// added and doubled, which is quick enough for every frame and exact in integers.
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

/// F(4, 3) at 0, ±a, ±b and infinity, where a = 1/√2 and b = √2. These points magnify rounding errors about half as
/// much as ±1 and ±2 do. One output needs only 0 and ±a, two need ±a and ±b, and three need all the finite points.
template <>
struct Points<1> {
  static constexpr float kA = kMiddleTapFactor / 2;
  static constexpr float kB = kMiddleTapFactor;

  /// `g1` is the middle tap times √2. The values at ±a are doubled, so that all the factors are whole.
  template <class V>
  static DETECTOR_INLINE void from_taps(V g0, V g1, V g2, V (&at)[kMatrixSide]) {
    const V outer = g0 + g2;
    const V even_at_a = outer + g0;
    const V even_at_b = outer + g2;
    at[0] = g0;
    at[1] = even_at_a + g1;
    at[2] = even_at_a - g1;
    at[3] = even_at_b + g1;
    at[4] = even_at_b - g1;
    at[5] = g2;
  }

  static DETECTOR_INLINE void from_inputs(Vec (&d)[kSide<1>], int outputs) {
    if (outputs == 1) {
      d[3] = 0.5F * d[1];
      d[4] = 0.5F * d[2];
    } else if (outputs == 2) {
      d[4] = 2.5F * d[2] - d[0];
    }
    const Vec even_at_a = d[4] - 2.0F * d[2];
    const Vec odd_at_a = d[3] - 2.0F * d[1];
    const Vec even_at_b = d[4] - 0.5F * d[2];
    const Vec odd_at_b = d[3] - 0.5F * d[1];
    d[0] = (d[0] + d[4]) - 2.5F * d[2];
    d[5] = (d[1] + d[5]) - 2.5F * d[3];
    d[1] = even_at_a + kA * odd_at_a;
    d[2] = even_at_a - kA * odd_at_a;
    d[3] = even_at_b + kB * odd_at_b;
    d[4] = even_at_b - kB * odd_at_b;
  }

  /// The divisors are −3 at ±a and 6 at ±b.
  static DETECTOR_INLINE void to_outputs(const Vec (&m)[kSide<1>], Vec (&y)[kOutputs]) {
    constexpr float kSixth = 1.0F / 6;
    const Vec even_at_a = m[1] + m[2];
    const Vec odd_at_a = m[1] - m[2];
    const Vec even_at_b = m[3] + m[4];
    const Vec odd_at_b = m[3] - m[4];
    y[0] = m[0] - 2 * kSixth * even_at_a + kSixth * even_at_b;
    y[1] = kB * kSixth * (odd_at_b - odd_at_a);
    y[2] = 2 * kSixth * even_at_b - kSixth * even_at_a;
    y[3] = m[5] - kA * kSixth * odd_at_a + 2 * kB * kSixth * odd_at_b;
  }
};

/// The five even inputs meet the outer taps, which is F(4, 2) at 0, 1, −1, 2 and infinity. The four odd inputs meet the
/// middle tap as they are. Of the first five, one output needs ±1, two need 0 too, and three need all the finite ones.
template <>
struct Points<2> {
  template <class V>
  static DETECTOR_INLINE void from_taps(V g0, V g1, V g2, V (&at)[kMatrixSide]) {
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

  /// The divisors of the first four points are 2, −2, −6 and 6.
  static DETECTOR_INLINE void to_outputs(const Vec (&m)[kSide<2>], Vec (&y)[kOutputs]) {
    constexpr float kThird = 1.0F / 3;
    const Vec even_at_one = m[1] + kThird * m[2];
    const Vec odd_at_one = m[1] - kThird * m[2];
    y[0] = m[5] + 0.5F * m[0] + kThird / 2 * m[3] - 0.5F * even_at_one;
    y[1] = m[6] + kThird * m[3] - 0.5F * odd_at_one;
    y[2] = m[7] + 2 * kThird * m[3] - 0.5F * even_at_one;
    y[3] = m[8] + m[4] + 4 * kThird * m[3] - 0.5F * odd_at_one;
  }
};

}  // namespace
}  // namespace detector::cpu::winograd
