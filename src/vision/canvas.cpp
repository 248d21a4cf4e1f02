#include "vision/canvas.h"

#include <algorithm>
#include <array>

#include "graph/resize.h"

namespace detector {
namespace {

std::array<std::uint8_t, 4> in_format(Colour colour, PixelFormat format) {
  const std::array<std::uint8_t, 4> rgba = {colour.red, colour.green, colour.blue, 255};
  if (format == PixelFormat::grey)
    return {static_cast<std::uint8_t>(pixel_channel(rgba.data(), PixelFormat::rgb, 1, 0))};
  if (format == PixelFormat::bgr || format == PixelFormat::bgra) return {colour.blue, colour.green, colour.red, 255};
  return rgba;
}

std::uint8_t* pixel_at(const Canvas& canvas, int x, int y) {
  const ImageView view = {canvas.pixels, canvas.width, canvas.height, canvas.format, canvas.row_bytes};
  return canvas.pixels + row_bytes(view) * y + static_cast<std::size_t>(x) * bytes_per_pixel(canvas.format);
}

}  // namespace

void Canvas::fill(int left, int top, int right, int bottom, Colour colour) const {
  left = std::max(left, 0);
  right = std::min(right, width);
  if (left >= right) return;
  const std::array<std::uint8_t, 4> value = in_format(colour, format);
  const int size = bytes_per_pixel(format);
  for (int y = std::max(top, 0); y < std::min(bottom, height); ++y) {
    std::uint8_t* target = pixel_at(*this, left, y);
    for (int x = left; x < right; ++x) {
      for (int c = 0; c < size; ++c) *target++ = value[c];
    }
  }
}

void Canvas::blend(int x, int y, Colour colour, float opacity) const {
  if (x < 0 || y < 0 || x >= width || y >= height) return;
  const std::array<std::uint8_t, 4> value = in_format(colour, format);
  const int share = static_cast<int>(opacity * 256);
  std::uint8_t* target = pixel_at(*this, x, y);
  for (int c = 0; c < bytes_per_pixel(format); ++c) {
    target[c] = static_cast<std::uint8_t>((value[c] * share + target[c] * (256 - share) + 128) >> 8);
  }
}

}  // namespace detector
