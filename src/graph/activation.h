// Activation functions of one value.
#pragma once

#include <cmath>

#include "base/host_device.h"

namespace detector {

enum class Activation {
  linear,
  logistic,
  relu,
  relu6,
  leaky,
  relie,
  swish,
  mish,
  hard_mish,
  gelu,
  elu,
  selu,
  tanh,
  loggy,
  ramp,
  hardtan,
  plse,
  lhtan,
  stair,
};
constexpr int kActivationCount = static_cast<int>(Activation::stair) + 1;

const char* name_of(Activation activation);

template <class Real>
DETECTOR_HOST_DEVICE Real logistic(Real x) {
  return 1 / (1 + std::exp(-x));
}

/// x·tanh(ln(1 + eˣ)) with one exponential. Above 20 it is x to float's precision, and eˣ squared would overflow.
template <class Real>
DETECTOR_HOST_DEVICE Real mish(Real x) {
  const Real e = std::exp(x > 20 ? Real(20) : x);
  const Real n = e * (e + 2);
  return x * (n / (n + 2));
}

/// NaN stays NaN in each of these, so that a fault cannot vanish on its way to the heads.
template <class Real>
DETECTOR_HOST_DEVICE Real activate(Activation activation, Real x) {
  switch (activation) {
    case Activation::linear: return x;
    case Activation::logistic: return logistic(x);
    case Activation::relu: return x < 0 ? 0 : x;
    case Activation::relu6: return x < 0 ? 0 : x > 6 ? 6 : x;
    case Activation::leaky: return x < 0 ? Real(0.1) * x : x;
    case Activation::relie: return x < 0 ? Real(0.01) * x : x;
    case Activation::swish: return x * logistic(x);
    case Activation::mish: return mish(x);
    case Activation::hard_mish: return x > 0 ? x : x <= -2 ? 0 : x * x / 2 + x;
    case Activation::gelu: return x / 2 * (1 + std::tanh(Real(0.797885) * x + Real(0.035677) * x * x * x));
    case Activation::elu: return x < 0 ? std::exp(x) - 1 : x;
    case Activation::selu: return Real(1.0507) * (x < 0 ? Real(1.6732) * (std::exp(x) - 1) : x);
    case Activation::tanh: return std::tanh(x);
    case Activation::loggy: return 2 * logistic(x) - 1;
    case Activation::ramp: return (x < 0 ? 0 : x) + Real(0.1) * x;
    case Activation::hardtan: return x < -1 ? -1 : x > 1 ? 1 : x;
    case Activation::plse: return x < -4 ? Real(0.01) * (x + 4) : x > 4 ? Real(0.01) * (x - 4) + 1 : x / 8 + Real(0.5);
    case Activation::lhtan: return x < 0 ? Real(0.001) * x : x > 1 ? Real(0.001) * (x - 1) + 1 : x;
    case Activation::stair: {
      const Real pair = std::floor(x / 2);
      const Real into_pair = x - 2 * pair;
      return into_pair < 1 ? pair : pair + into_pair - 1;
    }
  }
  return x;
}

}  // namespace detector
