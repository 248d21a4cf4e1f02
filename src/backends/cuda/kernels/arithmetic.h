// Kernels that compute each value from those at the same place.
#pragma once

#include "backends/cuda/kernels/activate.h"
#include "backends/cuda/kernels/tensor.h"

namespace detector::cuda {

/// One term of a sum: a tensor times a weight for each channel. It is zero beyond the tensor's channels.
template <class T>
struct Term {
  View<T> tensor;
  const float* weights = nullptr;  ///< Null means 1.

  DETECTOR_HOST_DEVICE Lanes operator()(Spot spot) const {
    if (spot.channel >= tensor.shape.c) return {};
    Lanes lanes = tensor.pack(spot.pixel, spot.channel);
    if (weights != nullptr) {
      const Lanes weight = load_pack(weights + spot.channel);
      DETECTOR_EACH_LANE(i) lanes[i] *= weight[i];
    }
    return lanes;
  }
};

/// activation(first + second + bias): shortcuts, batch norm, lone activations and aligned copies. It may work in place.
template <class T>
struct WeightedSum {
  Target<T> out;
  Term<T> first;
  Term<T> second;
  const float* bias = nullptr;
  Activation activation = Activation::linear;

  DETECTOR_HOST_DEVICE void operator()(unsigned element) const {
    const Spot spot = out.spot(element);
    Lanes sum = first(spot);
    const Lanes other = second(spot);
    const Lanes offset = bias == nullptr ? Lanes{} : load_pack(bias + spot.channel);
    DETECTOR_EACH_LANE(i) sum[i] += other[i] + offset[i];
    activate_lanes(activation, sum);
    out.store(spot, sum);
  }
};

template <class T>
struct Product {
  Target<T> out;
  View<T> in;
  View<T> factor;  ///< Shaped as `in`, or with one pixel, or with one channel.
  Activation activation = Activation::linear;

  DETECTOR_HOST_DEVICE void operator()(unsigned element) const {
    const Spot spot = out.spot(element);
    const unsigned pixel = factor.pixels() == 1 ? spot.pixel / in.pixels() : spot.pixel;
    const bool one_channel = factor.shape.c == 1;
    const Lanes scale = factor.pack(pixel, one_channel ? 0 : spot.channel);
    Lanes lanes = in.pack(spot.pixel, spot.channel);
    DETECTOR_EACH_LANE(i) lanes[i] *= one_channel ? scale[0] : scale[i];
    activate_lanes(activation, lanes);
    out.store(spot, lanes);
  }
};

/// u / (epsilon + Σu) over channels, where u is max(x, 0) or an exponential. An element is a pixel.
template <class T>
struct ChannelShares {
  Target<T> out;
  View<T> in;
  bool exponential = false;
  bool shifted = false;  ///< The pixel's largest channel is subtracted first, so epsilon is relative to that.
  float epsilon = 0;

  DETECTOR_HOST_DEVICE void operator()(unsigned pixel) const {
    // Exponentials are always shifted, to stay in range; where the op has no shift, epsilon makes up for it.
    float shift = shifted ? -INFINITY : 0;
    for (int c = 0; exponential && c < in.shape.c; ++c) shift = std::fmax(shift, in.value(pixel, c));
    const auto share = [&](int c) {
      return exponential ? std::exp(in.value(pixel, c) - shift) : std::fmax(in.value(pixel, c), 0.0F);
    };
    float sum = shifted ? epsilon : epsilon * std::exp(-shift);
    for (int c = 0; c < in.shape.c; ++c) sum += share(c);
    for (int first = 0; first < in.shape.c; first += kLanes) {
      out.store_each({pixel, first}, [&](int c) { return share(c) / sum; });
    }
  }
};

struct SoftmaxSum {
  float largest;
  float sum;
};

/// The first half of a softmax. An element is one group of one image.
template <class T>
struct SoftmaxSums {
  View<T> in;
  unsigned groups = 1;
  float temperature = 1;
  SoftmaxSum* sums = nullptr;

  DETECTOR_HOST_DEVICE unsigned group_size() const { return in.shape.c * in.pixels() / groups; }

  DETECTOR_HOST_DEVICE void operator()(unsigned element) const {
    const auto value = [&](unsigned i) {
      return in.planar_value(element / groups, element % groups * group_size() + i);
    };
    SoftmaxSum total{-INFINITY, 0};
    for (unsigned i = 0; i < group_size(); ++i) total.largest = std::fmax(total.largest, value(i));
    for (unsigned i = 0; i < group_size(); ++i) total.sum += std::exp((value(i) - total.largest) / temperature);
    sums[element] = total;
  }
};

template <class T>
struct SoftmaxShares {
  Target<T> out;
  SoftmaxSums<T> first_half;

  DETECTOR_HOST_DEVICE void operator()(unsigned element) const {
    const Spot spot = out.spot(element);
    const View<T>& in = first_half.in;
    out.store_each(spot, [&](int c) {
      const unsigned group = (c * in.pixels() + spot.pixel % in.pixels()) / first_half.group_size();
      const SoftmaxSum total = first_half.sums[spot.pixel / in.pixels() * first_half.groups + group];
      return std::exp((in.value(spot.pixel, c) - total.largest) / first_half.temperature) / total.sum;
    });
  }
};

}  // namespace detector::cuda
