// Kernels that gather their values from other places.
#pragma once

#include "backends/cuda/kernels/tensor.h"
#include "graph/shuffle.h"
#include "graph/window.h"

namespace detector::cuda {

template <class T>
struct Pooling {
  Target<T> out;
  View<T> in;
  Window window;
  bool mean = false;

  DETECTOR_HOST_DEVICE void operator()(unsigned element) const {
    const Spot spot = out.spot(element);
    const Position at = position_of(spot.pixel, out.home.shape);
    const int top = at.y * window.y.stride - window.y.before;
    const int left = at.x * window.x.stride - window.x.before;
    const int bottom = top + window.y.size < in.shape.h ? top + window.y.size : in.shape.h;
    const int right = left + window.x.size < in.shape.w ? left + window.x.size : in.shape.w;
    Lanes result;
    DETECTOR_EACH_LANE(i) result[i] = mean ? 0 : -INFINITY;
    float cells = 0;
    for (int y = top < 0 ? 0 : top; y < bottom; ++y) {
      for (int x = left < 0 ? 0 : left; x < right; ++x, ++cells) {
        const Lanes cell = in.pack(in.pixel(at.image, y, x), spot.channel);
        DETECTOR_EACH_LANE(i) result[i] = mean ? result[i] + cell[i] : std::fmax(result[i], cell[i]);
      }
    }
    if (mean) {
      DETECTOR_EACH_LANE(i) result[i] /= cells;
    }
    out.store(spot, result);
  }
};

template <class T>
struct ChannelPooling {
  Target<T> out;
  View<T> in;

  DETECTOR_HOST_DEVICE void operator()(unsigned element) const {
    const Spot spot = out.spot(element);
    out.store_each(spot, [&](int first) {
      float largest = -INFINITY;
      for (int c = first; c < in.shape.c; c += out.home.shape.c) largest = std::fmax(largest, in.value(spot.pixel, c));
      return largest;
    });
  }
};

template <class T>
struct Enlarge {
  Target<T> out;
  View<T> in;
  unsigned factor = 1;

  DETECTOR_HOST_DEVICE void operator()(unsigned element) const {
    const Spot spot = out.spot(element);
    const Position at = position_of(spot.pixel, out.home.shape);
    out.store(spot, in.pack(in.pixel(at.image, at.y / factor, at.x / factor), spot.channel));
  }
};

template <class T>
struct Rearrange {
  Target<T> out;
  View<T> in;
  ShuffleKind kind = ShuffleKind::space_to_depth;
  int stride = 1;

  DETECTOR_HOST_DEVICE void operator()(unsigned element) const {
    const Spot spot = out.spot(element);
    const unsigned pixels = out.home.pixels();
    out.store_each(spot, [&](int c) {
      const std::size_t source = shuffle_source(kind, stride, in.shape, c * pixels + spot.pixel % pixels);
      return in.planar_value(spot.pixel / pixels, static_cast<unsigned>(source));
    });
  }
};

/// For routes that do not fall on packs. An element is one value of `out`; those beyond the channels of `in` become
/// zero.
template <class T>
struct CopyChannels {
  View<T> out;
  View<T> in;

  DETECTOR_HOST_DEVICE void operator()(unsigned element) const {
    const unsigned pixel = element / out.shape.c;
    const auto c = static_cast<int>(element % out.shape.c);
    *out.at(pixel, c) = c < in.shape.c ? *in.at(pixel, c) : T{};
  }
};

}  // namespace detector::cuda
