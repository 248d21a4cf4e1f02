// Activations of a vector. NaN stays NaN in each.
#pragma once

#include "backends/cpu/kernels.h"
#include "backends/cpu/kernels/simd.h"

namespace detector::cpu {
namespace {

/// x + kink·min(x, 0). The minimum is taken on the bits, which leaves the multiply pipes to the FMA.
class Slope {
 public:
  DETECTOR_INLINE explicit Slope(float kink) : kink_(splat(kink)), zero_(reinterpret_cast<Bits>(zero_made_here())) {}

  DETECTOR_INLINE Vec operator()(Vec x) const {
    const auto bits = reinterpret_cast<Bits>(x);
    add_product(x, kink_, reinterpret_cast<Vec>(bits < zero_ ? bits : zero_));
    return x;
  }

 private:
  Vec kink_;
  Bits zero_;
};

/// x, held to [−87, most], as n·ln(2) + rest for the nearest whole n.
struct ReducedExponent {
  DETECTOR_INLINE ReducedExponent(Vec x, float most) {
    constexpr float kRounder = 0x1.8p23F;  // Adding it leaves the nearest integer in the low bits.
    constexpr int kMantissaBits = 23;
    x = clamp(x, splat(-87.0F), splat(most));
    const Vec rounded = x * 1.44269504F + kRounder;
    rest = x - (rounded - kRounder) * 0.693147181F;
    power = reinterpret_cast<UnsignedBits>(rounded) << kMantissaBits;
  }

  /// value · 2ⁿ
  DETECTOR_INLINE Vec scale(Vec value) const {
    return reinterpret_cast<Vec>(reinterpret_cast<UnsignedBits>(value) + power);
  }

  Vec rest;
  UnsignedBits power;
};

/// eˣ to 2e-7, with x held to [−87, most].
DETECTOR_INLINE Vec exponential(Vec x, float most) {
  const ReducedExponent reduced(x, most);
  const Vec r = reduced.rest;
  // The polynomial of least relative error on ±ln(2)/2 that starts with 1.
  const Vec series = ((((0.00829031F * r + 0.0418979F) * r + 0.166676F) * r + 0.499991F) * r + 0.9999997F) * r + 1.0F;
  return reduced.scale(series);
}

struct Logistic {
  // x − x is 0 unless x is NaN or infinite, which the exponential's bit arithmetic could lose.
  DETECTOR_INLINE Vec operator()(Vec x) const { return (x - x + 1.0F) / (1.0F + exponential(-x, 87)); }  // NOLINT
};

/// x·eˣ / (1 + eˣ). As it divides anyway, it takes eʳ as the quotient (c + r² + a·r) / (c + r² − a·r), which is right
/// to 5e-7 on ±ln(2)/2 and is shorter than a polynomial.
struct Swish {
  DETECTOR_INLINE Vec operator()(Vec x) const {
    constexpr float kA = 6.0150234F;
    constexpr float kC = 12.0301221F;
    const ReducedExponent reduced(x, 20);
    const Vec r = reduced.rest;
    const Vec even = r * r + kC;
    const Vec above = reduced.scale(even + kA * r);
    return x * (above / (above + (even - kA * r)));
  }
};

struct Mish {
  DETECTOR_INLINE Vec operator()(Vec x) const {
    const Vec e = exponential(x, 20);
    const Vec n = e * (e + 2.0F);
    return x * (n / (n + 2.0F));
  }
};

struct LaneByLane {
  DETECTOR_INLINE Vec operator()(Vec x) const {
    float values[kLanes];
    store(values, x);
    activate_each(activation, values, kLanes);
    return load(values);
  }

  Activation activation;
};

/// Calls `action` with the curve's function object.
template <class Action>
DETECTOR_INLINE void with_curve(const Curve& curve, const Action& action) {
  switch (curve.activation) {
    case Activation::linear: return action(Slope(curve.kink));
    case Activation::logistic: return action(Logistic{});
    case Activation::swish: return action(Swish{});
    case Activation::mish: return action(Mish{});
    default: return action(LaneByLane{curve.activation});
  }
}

template <class Function>
DETECTOR_NOINLINE void apply_curve(Function function, float* values, std::ptrdiff_t stride, int rows, int channels) {
  // The exponential is one long chain, and four at a time keep the pipes busy.
  constexpr int kChains = 4;
  int row = 0;
  for (; row + kChains <= rows; row += kChains, values += kChains * stride) {
    for (int c = 0; c < channels; c += kLanes) {
      Vec results[kChains];
      DETECTOR_UNROLL for (int i = 0; i < kChains; ++i) results[i] = function(load(values + i * stride + c));
      DETECTOR_UNROLL for (int i = 0; i < kChains; ++i) store(values + i * stride + c, results[i]);
    }
  }
  for (; row < rows; ++row, values += stride) {
    for (int c = 0; c < channels; c += kLanes) store(values + c, function(load(values + c)));
  }
}

template <int Rows, int Vectors>
DETECTOR_NOINLINE void swish_tile(float* values, std::ptrdiff_t stride) {
  for (int r = 0; r < Rows; ++r, values += stride) {
    DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) store(values + v * kLanes, Swish{}(load(values + v * kLanes)));
  }
}

/// `first` is the channel of the epilogue's residual that `values` starts at.
inline void finish_channels(const Epilogue& epilogue, int first, float* values, std::ptrdiff_t stride, int rows,
                            int channels) {
  if (epilogue.curve.activation != Activation::linear || epilogue.curve.kink != 0) {
    with_curve(epilogue.curve, [&](auto function) { apply_curve(function, values, stride, rows, channels); });
  }
  if (epilogue.residual == nullptr) return;
  const Slope final_slope(epilogue.final_kink);
  const float* residual = epilogue.residual + first;
  for (int row = 0; row < rows; ++row, values += stride, residual += epilogue.residual_stride) {
    for (int c = 0; c < channels; c += kLanes) store(values + c, final_slope(load(values + c) + load(residual + c)));
  }
}

inline void finish(const Epilogue& epilogue, float* values, std::ptrdiff_t stride, int rows, int channels) {
  finish_channels(epilogue, 0, values, stride, rows, channels);
}

}  // namespace
}  // namespace detector::cpu
