#include "vision/canvas.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/resize.h"
#include "vision/box_tree.h"

namespace detector {
namespace {

std::array<std::uint8_t, 4> in_format(Colour colour, PixelFormat format) {
  const std::array<std::uint8_t, 4> rgba = {colour.red, colour.green, colour.blue, 255};
  if (format == PixelFormat::grey)
    return {static_cast<std::uint8_t>(pixel_channel(rgba.data(), PixelFormat::rgb, 1, 0))};
  if (format == PixelFormat::bgr || format == PixelFormat::bgra) return {colour.blue, colour.green, colour.red, 255};
  return rgba;
}

int to_pixels(float fraction, int size) {
  if (!(fraction > 0)) return 0;
  return static_cast<int>(std::lround(std::min(fraction, 1.0F) * static_cast<double>(size)));
}

}  // namespace

std::uint8_t* Canvas::pixel_at(int x, int y) const {
  const std::size_t row = detector::row_bytes({pixels, width, height, format, row_bytes});
  return pixels + row * y + static_cast<std::size_t>(x) * bytes_per_pixel(format);
}

Rect Canvas::rect_of(const Box& box) const {
  const Edges edges = edges_of(box);
  return {to_pixels(edges.left, width), to_pixels(edges.top, height), to_pixels(edges.right, width),
          to_pixels(edges.bottom, height)};
}

void Canvas::fill(int left, int top, int right, int bottom, Colour colour) const {
  left = std::max(left, 0);
  right = std::min(right, width);
  if (left >= right) return;
  const std::array<std::uint8_t, 4> value = in_format(colour, format);
  const int size = bytes_per_pixel(format);
  for (int y = std::max(top, 0); y < std::min(bottom, height); ++y) {
    std::uint8_t* target = pixel_at(left, y);
    for (int x = left; x < right; ++x) {
      for (int c = 0; c < size; ++c) *target++ = value[c];
    }
  }
}

void Canvas::blend(int x, int y, Colour colour, float opacity) const { blend_row(x, x + 1, y, colour, opacity); }

void Canvas::blend_row(int left, int right, int y, Colour colour, float opacity) const {
  left = std::max(left, 0);
  right = std::min(right, width);
  if (left >= right || y < 0 || y >= height) return;
  const std::array<std::uint8_t, 4> value = in_format(colour, format);
  const int share = static_cast<int>(opacity * 256);
  const int size = bytes_per_pixel(format);
  std::uint8_t* target = pixel_at(left, y);
  for (int c = 0; c < size; ++c) {
    const int paint = value[c] * share + 128;
    for (int at = c; at < (right - left) * size; at += size) {
      target[at] = static_cast<std::uint8_t>((paint + target[at] * (256 - share)) >> 8);
    }
  }
}

}  // namespace detector
