#include "backends/cpu/spline.h"

#include <array>
#include <cmath>

namespace detector::cpu {
namespace {

using Cubic = std::array<double, kSplinePowers>;
using Coefficients = std::array<float, std::size_t{kSplinePowers} * kSplinePieces>;

/// Lagrange's polynomial through the activation's values at the nodes.
Cubic interpolate(Activation activation, const std::array<double, kSplinePowers>& nodes) {
  Cubic sum = {};
  for (int i = 0; i < kSplinePowers; ++i) {
    Cubic term = {activate(activation, nodes[i])};
    for (int j = 0; j < kSplinePowers; ++j) {
      if (j == i) continue;
      for (int power = kSplinePowers - 1; power >= 0; --power) {
        term[power] = ((power > 0 ? term[power - 1] : 0) - nodes[j] * term[power]) / (nodes[i] - nodes[j]);
      }
    }
    for (int power = 0; power < kSplinePowers; ++power) sum[power] += term[power];
  }
  return sum;
}

Cubic piece_at(Activation activation, int steps) {
  if (steps == -kSplinePieces / 2) return {};
  if (steps == kSplinePieces / 2 - 1) return {0, 1};
  // The piece around zero goes through it, so that faint values keep their relative precision.
  if (steps == 0) return interpolate(activation, {0, -0.45 * kSplineStep, 0.01 * kSplineStep, 0.45 * kSplineStep});
  std::array<double, kSplinePowers> nodes{};  // Chebyshev's.
  for (int i = 0; i < kSplinePowers; ++i)
    nodes[i] = kSplineStep * (steps + std::cos(M_PI * (i + 0.5) / kSplinePowers) / 2);
  return interpolate(activation, nodes);
}

Coefficients fit(Activation activation) {
  Coefficients coefficients{};
  for (int steps = -kSplinePieces / 2; steps < kSplinePieces / 2; ++steps) {
    const Cubic cubic = piece_at(activation, steps);
    for (int power = 0; power < kSplinePowers; ++power) {
      coefficients[power * kSplinePieces + (steps + kSplinePieces) % kSplinePieces] = static_cast<float>(cubic[power]);
    }
  }
  return coefficients;
}

}  // namespace

const float* spline_of(Activation activation) {
  static const Coefficients kSwish = fit(Activation::swish);
  static const Coefficients kMish = fit(Activation::mish);
  return activation == Activation::swish ? kSwish.data() : activation == Activation::mish ? kMish.data() : nullptr;
}

}  // namespace detector::cpu
