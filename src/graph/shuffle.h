// Rearrangements that move values between channels and pixels.
#pragma once

#include <cstddef>

#include "base/host_device.h"
#include "detector/types.h"

namespace detector {

enum class ShuffleKind {
  space_to_depth,  ///< Cs² × H/s × W/s: out[(i·s + j)·C + c, y, x] = in[c, y·s + i, x·s + j].
  depth_to_space,  ///< Its inverse.
  yolov2,          ///< space_to_depth of the channel-major values read as C/s² × Hs × Ws; shaped as space_to_depth.
  channels_last,   ///< The same shape, holding the values in H × W × C order.
};

/// The channel-major index of the input value that lands at channel-major `index` of the output.
DETECTOR_HOST_DEVICE std::size_t shuffle_source(ShuffleKind kind, int stride, const Shape& input, std::size_t index) {
  const auto s = static_cast<std::size_t>(stride);
  auto c = static_cast<std::size_t>(input.c);
  auto h = static_cast<std::size_t>(input.h);
  auto w = static_cast<std::size_t>(input.w);
  if (kind == ShuffleKind::channels_last) return index % c * h * w + index / c;
  if (kind == ShuffleKind::depth_to_space) {
    const std::size_t x = index % (w * s);
    const std::size_t y = index / (w * s) % (h * s);
    const std::size_t channel = (y % s * s + x % s) * (c / (s * s)) + index / (w * s * h * s);
    return (channel * h + y / s) * w + x / s;
  }
  if (kind == ShuffleKind::yolov2) {
    c /= s * s;
    h *= s;
    w *= s;
  }
  const std::size_t x = index % (w / s);
  const std::size_t y = index / (w / s) % (h / s);
  const std::size_t channel = index / (w / s * (h / s));
  const std::size_t phase = channel / c;
  return (channel % c * h + y * s + phase / s) * w + x * s + phase % s;
}

}  // namespace detector
