// Activations of a vector. NaN stays NaN in each.
#pragma once

#include "backends/cpu/kernels.h"
#include "backends/cpu/kernels/simd.h"

namespace detector::cpu {
namespace {

/// x + (slope − 1)·min(x, 0). The minimum is taken on the bits, which leaves the multiply pipes to the FMA.
class LeakyRelu {
 public:
  DETECTOR_INLINE explicit LeakyRelu(float negative_slope)
      : excess_(splat(negative_slope - 1)), zero_(reinterpret_cast<Bits>(zero_made_here())) {}
  DETECTOR_INLINE explicit LeakyRelu(const FusedActivation& fused) : LeakyRelu(fused.negative_slope) {}

  DETECTOR_INLINE Vec operator()(Vec x) const {
    const auto bits = reinterpret_cast<Bits>(x);
    add_product(x, excess_, reinterpret_cast<Vec>(bits < zero_ ? bits : zero_));
    return x;
  }

 private:
  Vec excess_;
  Bits zero_;
};

/// x as n·ln(2) + rest for the nearest whole n. It must lie within ±87.
struct ReducedExponent {
  DETECTOR_INLINE explicit ReducedExponent(Vec x) {
    rounded = x * 1.44269504F + kRounder;
    whole = rounded - kRounder;
    rest = x - whole * 0.693147181F;
  }

  /// value · 2ⁿ
  DETECTOR_INLINE Vec scale(Vec value) const {
#ifdef DETECTOR_AVX512
    asm("vscalefps %2, %1, %0" : "=v"(value) : "v"(value), "v"(whole));
    return value;
#else
    constexpr int kMantissaBits = 23;
    return reinterpret_cast<Vec>(reinterpret_cast<UnsignedBits>(value) +
                                 (reinterpret_cast<UnsignedBits>(rounded) << kMantissaBits));
#endif
  }

  Vec rounded;
  Vec whole;
  Vec rest;
};

/// eˣ to 2e-7, with x held to [−87, most].
DETECTOR_INLINE Vec exponential(Vec x, float most) {
  const ReducedExponent reduced(clamp(x, splat(-87.0F), splat(most)));
  const Vec r = reduced.rest;
  // The polynomial of least relative error on ±ln(2)/2 that starts with 1.
  const Vec series = ((((0.00829031F * r + 0.0418979F) * r + 0.166676F) * r + 0.499991F) * r + 0.9999997F) * r + 1.0F;
  return reduced.scale(series);
}

struct Logistic {
  DETECTOR_INLINE explicit Logistic(const FusedActivation& /*unused*/) {}

  // x − x is 0 unless x is NaN or infinite, which the exponential's bit arithmetic could lose.
  DETECTOR_INLINE Vec operator()(Vec x) const { return (x - x + 1.0F) / (1.0F + exponential(-x, 87)); }  // NOLINT
};

/// x·eˣ / (1 + eˣ). As it divides anyway, it takes eʳ as the quotient (c + r² + a·r) / (c + r² − a·r), which is right
/// to 5e-7 on ±ln(2)/2 and is shorter than a polynomial.
struct Swish {
  DETECTOR_INLINE explicit Swish(const FusedActivation& /*unused*/) {}

  DETECTOR_INLINE Vec operator()(Vec x) const {
    constexpr float kA = 6.0150234F;
    constexpr float kC = 12.0301221F;
#ifdef DETECTOR_AVX512
    // One instruction holds it to ±86, from where on the quotient is 1 or under 1e-37.
    Vec held;
    asm("vrangeps $2, %2, %1, %0" : "=v"(held) : "v"(x), "v"(splat(86.0F)));
    const ReducedExponent reduced(held);
#else
    const ReducedExponent reduced(clamp(x, splat(-87.0F), splat(20.0F)));
#endif
    const Vec r = reduced.rest;
    const Vec even = r * r + kC;
    const Vec above = reduced.scale(even + kA * r);
    return x * (above / (above + (even - kA * r)));
  }
};

struct Mish {
  DETECTOR_INLINE explicit Mish(const FusedActivation& /*unused*/) {}

  DETECTOR_INLINE Vec operator()(Vec x) const {
    const Vec e = exponential(x, 20);
    const Vec n = e * (e + 2.0F);
    return x * (n / (n + 2.0F));
  }
};

/// It looks its coefficients up in registers, and needs no exponential and no division.
class Spline {
 public:
  DETECTOR_INLINE explicit Spline(const FusedActivation& fused) {
    DETECTOR_UNROLL for (int i = 0; i < 2 * kSplinePowers; ++i) coefficients_[i / 2][i % 2] =
        load(fused.spline + i * kLanes);
  }

  DETECTOR_INLINE Vec operator()(Vec x) const {
    constexpr float kHalfRange = kSplineStep * kSplinePieces / 2;
    const Vec held = clamp(x, splat(-kHalfRange), splat(kHalfRange - kSplineStep));
    const auto piece = reinterpret_cast<Bits>(held * (1 / kSplineStep) + kRounder);
    const auto coefficient = [&](int power) {
      return permute(coefficients_[power][0], coefficients_[power][1], piece);
    };
    return ((coefficient(3) * x + coefficient(2)) * x + coefficient(1)) * x + coefficient(0);
  }

 private:
  Vec coefficients_[kSplinePowers][2];
};

struct LaneByLane {
  DETECTOR_INLINE explicit LaneByLane(const FusedActivation& fused) : activation(fused.activation) {}

  DETECTOR_INLINE Vec operator()(Vec x) const {
    float values[kLanes];
    store(values, x);
    activate_each(activation, values, kLanes);
    return load(values);
  }

  Activation activation;
};

template <class T>
struct TypeTag {
  using Type = T;
};

/// Calls `action` with the TypeTag of the activation's function object.
template <class Action>
DETECTOR_INLINE auto with_activation(const FusedActivation& fused, const Action& action) {
  if constexpr (2 * kLanes == kSplinePieces) {
    if (fused.spline != nullptr) return action(TypeTag<Spline>{});
  }
  switch (fused.activation) {
    case Activation::linear: return action(TypeTag<LeakyRelu>{});
    case Activation::logistic: return action(TypeTag<Logistic>{});
    case Activation::swish: return action(TypeTag<Swish>{});
    case Activation::mish: return action(TypeTag<Mish>{});
    default: return action(TypeTag<LaneByLane>{});
  }
}

}  // namespace
}  // namespace detector::cpu
