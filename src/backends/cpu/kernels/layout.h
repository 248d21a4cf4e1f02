// Between planes of one channel each, which callers give and take, and pixels with their channels innermost.
#pragma once

#include "backends/cpu/kernels/simd.h"

namespace detector::cpu {
namespace {

inline void interleave(const float* planes, std::ptrdiff_t plane_stride, int channels, int pixels, float* out) {
  int pixel = 0;
  for (; channels == 3 && pixel + kLanes <= pixels; pixel += kLanes) {
    const Vec red = load(planes + pixel);
    const Vec green = load(planes + plane_stride + pixel);
    const Vec blue = load(planes + 2 * plane_stride + pixel);
    DETECTOR_UNROLL for (int first = 0; first < 3 * kLanes; first += kLanes) {
      const Vec two = shuffle(red, green, [=](int i) { return (first + i) / 3 + ((first + i) % 3 == 1 ? kLanes : 0); });
      store(out + 3 * pixel + first,
            shuffle(two, blue, [=](int i) { return (first + i) % 3 == 2 ? kLanes + (first + i) / 3 : i; }));
    }
  }
  for (; pixel < pixels; ++pixel) {
    for (int c = 0; c < channels; ++c) out[pixel * channels + c] = planes[c * plane_stride + pixel];
  }
}

/// Swaps the off-diagonal blocks of that side in every block of twice the side, and so on down to single values.
template <int Side = kLanes / 2>
DETECTOR_INLINE void transpose(Vec (&rows)[kLanes]) {
  DETECTOR_UNROLL for (int r = 0; r < kLanes; ++r) {
    if ((r & Side) != 0) continue;
    const Vec upper = rows[r];
    const Vec lower = rows[r + Side];
    rows[r] = shuffle(upper, lower, [](int i) { return (i & Side) != 0 ? kLanes + i - Side : i; });
    rows[r + Side] = shuffle(upper, lower, [](int i) { return (i & Side) != 0 ? kLanes + i : i + Side; });
  }
  if constexpr (Side > 1) transpose<Side / 2>(rows);
}

inline bool deinterleave(const float* in, std::ptrdiff_t stride, int channels, int pixels, float* planes,
                         std::ptrdiff_t plane_stride) {
  const int blocks_end = pixels - pixels % kLanes;
  Vec zero_if_finite = {};
  for (int c = 0; c < channels; c += kLanes) {
    for (int pixel = 0; pixel < blocks_end; pixel += kLanes) {
      Vec block[kLanes];
      DETECTOR_UNROLL for (int i = 0; i < kLanes; ++i) block[i] = load(in + (pixel + i) * stride + c);
      transpose(block);
      Vec zeros = {};
      DETECTOR_UNROLL for (int i = 0; i < kLanes; ++i) {
        if (c + i >= channels) break;
        float* to = planes + (c + i) * plane_stride + pixel;
        prefetch(to + 2 * kLineFloats);
        store(to, block[i]);
        zeros += block[i] * 0;
      }
      zero_if_finite += zeros;
    }
  }
  float rest = 0;
  for (int i = 0; i < kLanes; ++i) rest += zero_if_finite[i];
  for (int pixel = blocks_end; pixel < pixels; ++pixel) {
    for (int c = 0; c < channels; ++c) rest += (planes[c * plane_stride + pixel] = in[pixel * stride + c]) * 0;
  }
  return rest == 0;
}

}  // namespace
}  // namespace detector::cpu
