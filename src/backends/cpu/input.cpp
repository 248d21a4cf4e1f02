#include "backends/cpu/input.h"

#include <algorithm>
#include <cstdint>

#include "backends/cpu/quad.h"

namespace detector::cpu {
namespace {

using IntQuad = std::int32_t __attribute__((vector_size(sizeof(Quad))));

void transpose(Quad (&q)[kQuad]) {
  const Quad low01 = {q[0][0], q[1][0], q[0][1], q[1][1]};
  const Quad low23 = {q[2][0], q[3][0], q[2][1], q[3][1]};
  const Quad high01 = {q[0][2], q[1][2], q[0][3], q[1][3]};
  const Quad high23 = {q[2][2], q[3][2], q[2][3], q[3][3]};
  q[0] = Quad{low01[0], low01[1], low23[0], low23[1]};
  q[1] = Quad{low01[2], low01[3], low23[2], low23[3]};
  q[2] = Quad{high01[0], high01[1], high23[0], high23[1]};
  q[3] = Quad{high01[2], high01[3], high23[2], high23[3]};
}

/// A pixel's first three bytes, and a fourth of no meaning.
Quad colour_at(const std::uint8_t* pixel) {
  const IntQuad bytes = {pixel[0], pixel[1], pixel[2], 0};
  return __builtin_convertvector(bytes, Quad);
}

}  // namespace

void interleave(const float* planes, const Shape& shape, const Range& pixels, float* out) {
  const std::size_t plane = shape.pixels();
  std::ptrdiff_t pixel = pixels.first;
  // Each store's fourth value is overwritten by the next, so the last pixel is left to the plain loop.
  for (; shape.c == 3 && pixel + kQuad < pixels.end; pixel += kQuad) {
    const float* from = planes + pixel;
    Quad block[kQuad] = {load_quad(from), load_quad(from + plane), load_quad(from + 2 * plane), Quad{}};
    transpose(block);
    for (int i = 0; i < kQuad; ++i) store_quad(out + 3 * (pixel + i), block[i]);
  }
  for (; pixel < pixels.end; ++pixel) {
    for (int c = 0; c < shape.c; ++c) out[pixel * shape.c + c] = planes[c * plane + pixel];
  }
}

bool deinterleave(const float* in, std::ptrdiff_t stride, const Shape& shape, const Range& pixels, float* planes) {
  const std::size_t plane = shape.pixels();
  const std::ptrdiff_t quads_end = pixels.end - pixels.size() % kQuad;
  Quad zero_if_finite = {};
  int c = 0;
  for (; c + kQuad <= shape.c; c += kQuad) {
    for (std::ptrdiff_t pixel = pixels.first; pixel < quads_end; pixel += kQuad) {
      const float* from = in + pixel * stride + c;
      Quad block[kQuad] = {load_quad(from), load_quad(from + stride), load_quad(from + 2 * stride),
                           load_quad(from + 3 * stride)};
      zero_if_finite += (block[0] * 0 + block[1] * 0) + (block[2] * 0 + block[3] * 0);
      transpose(block);
      for (int i = 0; i < kQuad; ++i) store_quad(planes + (c + i) * plane + pixel, block[i]);
    }
  }
  float rest = zero_if_finite[0] + zero_if_finite[1] + zero_if_finite[2] + zero_if_finite[3];
  for (int channel = 0; channel < shape.c; ++channel) {
    for (std::ptrdiff_t pixel = channel < c ? quads_end : pixels.first; pixel < pixels.end; ++pixel) {
      rest += (planes[channel * plane + pixel] = in[pixel * stride + channel]) * 0;
    }
  }
  return rest == 0;
}

Resizer::Resizer(const Shape& input) : input_(input), columns_(input.w) {}

void Resizer::aim(const ImageView& image, const Preprocessing& preprocessing) {
  image_ = image;
  placement_ = place_picture(image.width, image.height, input_, preprocessing);
  const std::size_t bytes = bytes_per_pixel(image.format);
  for (int x = 0; x < placement_.width; ++x) {
    const ResizeTap tap = resize_tap(x, image.width, placement_.width);
    columns_[x] = {tap.first * bytes, tap.second * bytes, tap.weight};
  }
}

void Resizer::write_rows(const Range& rows, float* out) const {
  const Preprocessing& how = placement_.preprocessing;
  const std::size_t channels = input_.c;
  const std::size_t row_floats = input_.w * channels;
  for (int y = rows.start(); y < rows.end; ++y) {
    float* row = out + y * row_floats;
    if (y < placement_.top || y >= placement_.top + placement_.height) {
      std::fill_n(row, row_floats, how.fill_value());
    } else if (channels == 3 && image_.format != PixelFormat::grey && how.resampling == Resampling::corners) {
      std::fill_n(row, placement_.left * channels, how.fill_value());
      write_colour_row(y - placement_.top, row + placement_.left * channels);
      std::fill(row + (placement_.left + placement_.width) * channels, row + row_floats, how.fill_value());
    } else {
      for (int x = 0; x < input_.w; ++x) sample_input(image_, placement_, input_.c, y, x, row + x * channels);
    }
  }
}

void Resizer::write_colour_row(int y, float* out) const {
  const ResizeTap down = resize_tap(y, image_.height, placement_.height);
  const std::uint8_t* upper = image_.pixels + row_bytes(image_) * down.first;
  const std::uint8_t* lower = image_.pixels + row_bytes(image_) * down.second;
  const float upper_share = (1 - down.weight) / placement_.preprocessing.divisor;
  const float lower_share = down.weight / placement_.preprocessing.divisor;
  const bool blue_first = image_.format == PixelFormat::bgr || image_.format == PixelFormat::bgra;
  const int red = blue_first != placement_.preprocessing.bgr ? 2 : 0;
  for (int x = 0; x < placement_.width; ++x, out += 3) {
    const Column& column = columns_[x];
    const Quad left = upper_share * colour_at(upper + column.left) + lower_share * colour_at(lower + column.left);
    const Quad right = upper_share * colour_at(upper + column.right) + lower_share * colour_at(lower + column.right);
    const Quad colour = left + column.weight * (right - left);
    out[red] = colour[0];
    out[1] = colour[1];
    out[2 - red] = colour[2];
  }
}

}  // namespace detector::cpu
