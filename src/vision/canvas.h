// Pixels to draw on.
#pragma once

#include <cstddef>
#include <cstdint>

#include "detector/image.h"
#include "detector/types.h"

namespace detector {

struct Colour {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;
};

constexpr Colour kBlack = {0, 0, 0};
constexpr Colour kWhite = {255, 255, 255};

/// In pixels. `right` and `bottom` are just outside it.
struct Rect {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  int width() const { return right - left; }
  int height() const { return bottom - top; }
  bool meets(const Rect& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

/// A writable ImageView, in any format. What is drawn outside it is clipped.
struct Canvas {
  std::uint8_t* pixels = nullptr;
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::rgb;
  std::size_t row_bytes = 0;  ///< 0 means that the rows are packed.

  /// `right` and `bottom` are just outside the rectangle.
  void fill(int left, int top, int right, int bottom, Colour colour) const;
  void blend(int x, int y, Colour colour, float opacity) const;
  /// The pixels of row `y` from `left` up to `right`.
  void blend_row(int left, int right, int y, Colour colour, float opacity) const;

  /// (x, y) must be on the canvas.
  std::uint8_t* pixel_at(int x, int y) const;

  // From fractions of the canvas.
  Point in_pixels(Point p) const { return {p.x * static_cast<float>(width), p.y * static_cast<float>(height)}; }
  /// Clipped to the canvas.
  Rect rect_of(const Box& box) const;
};

inline Canvas canvas_of(Image& image) { return {image.pixels.data(), image.width, image.height, image.format, 0}; }

}  // namespace detector
