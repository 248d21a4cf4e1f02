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

/// eˣ to 2e-7, with x held to [−87, most].
DETECTOR_INLINE Vec exponential(Vec x, float most) {
  constexpr float kRounder = 0x1.8p23F;  // Adding it leaves the nearest integer in the low bits.
  constexpr int kMantissaBits = 23;
  const Vec low = splat(-87.0F);
  const Vec high = splat(most);
  x = low > x ? low : x;
  x = high < x ? high : x;
  const Vec rounded = x * 1.44269504F + kRounder;
  const Vec r = x - (rounded - kRounder) * 0.693147181F;
  // The polynomial of least relative error on ±ln(2)/2 that starts with 1.
  const Vec series = ((((0.00829031F * r + 0.0418979F) * r + 0.166676F) * r + 0.499991F) * r + 0.9999997F) * r + 1.0F;
  const UnsignedBits power = reinterpret_cast<UnsignedBits>(rounded) << kMantissaBits;
  return reinterpret_cast<Vec>(reinterpret_cast<UnsignedBits>(series) + power);
}

struct Logistic {
  // x − x is 0 unless x is NaN or infinite, which the exponential's bit arithmetic could lose.
  DETECTOR_INLINE Vec operator()(Vec x) const { return (x - x + 1.0F) / (1.0F + exponential(-x, 87)); }  // NOLINT
};

struct Swish {
  DETECTOR_INLINE Vec operator()(Vec x) const { return x / (1.0F + exponential(-x, 87)); }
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
