// The pixels that an object covers.
#pragma once

#include <cstdint>
#include <vector>

#include "detector/point.h"

namespace detector {

/// A rectangle of the picture's pixels, outside which the object covers none.
struct Mask {
  int picture_width = 0;  ///< 0 if there is no mask.
  int picture_height = 0;
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> pixels;  ///< Row by row: 1 on the object, otherwise 0.

  explicit operator bool() const { return picture_width > 0; }
};

using Polygon = std::vector<Point>;

/// The borders of a mask, in fractions of the picture. A polygon inside another is a hole.
std::vector<Polygon> mask_polygons(const Mask& mask);

}  // namespace detector
