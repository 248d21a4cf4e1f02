#include "backends/cpu/input.h"

#include <algorithm>
#include <array>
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
    if (preprocessing.resampling == Resampling::centres) {
      const FixedTap tap = centred_tap(x, image.width, placement_.width);
      columns_[x] = {tap.first * bytes, tap.second * bytes, 0, tap.weight};
    } else {
      const ResizeTap tap = resize_tap(x, image.width, placement_.width);
      columns_[x] = {tap.first * bytes, tap.second * bytes, tap.weight};
    }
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
    } else if (channels == 3 && image_.format != PixelFormat::grey) {
      std::fill_n(row, placement_.left * channels, how.fill_value());
      if (how.resampling == Resampling::centres) {
        write_centres_row(y - placement_.top, row + placement_.left * channels);
      } else {
        write_corners_row(y - placement_.top, row + placement_.left * channels);
      }
      std::fill(row + (placement_.left + placement_.width) * channels, row + row_floats, how.fill_value());
    } else {
      for (int x = 0; x < input_.w; ++x) sample_input(image_, placement_, input_.c, y, x, row + x * channels);
    }
  }
}

int Resizer::first_colour() const {
  const bool blue_first = image_.format == PixelFormat::bgr || image_.format == PixelFormat::bgra;
  return blue_first != placement_.preprocessing.bgr ? 2 : 0;
}

void Resizer::blend_columns(int row, const Range& columns, std::int16_t* out) const {
  const std::uint8_t* pixels = image_.pixels + row_bytes(image_) * row;
  const int first = first_colour();
  for (int x = columns.start(); x < columns.end; ++x, out += 3) {
    const std::uint8_t* left = pixels + columns_[x].left;
    const std::uint8_t* right = pixels + columns_[x].right;
    const int weight = columns_[x].fixed_weight;
    out[first] = static_cast<std::int16_t>(blend_across(left[0], right[0], weight));
    out[1] = static_cast<std::int16_t>(blend_across(left[1], right[1], weight));
    out[2 - first] = static_cast<std::int16_t>(blend_across(left[2], right[2], weight));
  }
}

void Resizer::write_centres_row(int y, float* out) const {
  constexpr int kRunPixels = 256;
  const FixedTap down = centred_tap(y, image_.height, placement_.height);
  const auto weight = static_cast<std::int16_t>(down.weight);  // 16-bit factors let the compiler use 16-bit lanes.
  const float divisor = placement_.preprocessing.divisor;
  std::array<std::int16_t, std::size_t{3} * kRunPixels> upper;
  std::array<std::int16_t, std::size_t{3} * kRunPixels> second_row;
  const std::int16_t* lower = weight == 0 ? upper.data() : second_row.data();
  for (int x = 0; x < placement_.width; x += kRunPixels, out += upper.size()) {
    const Range columns = {x, std::min(x + kRunPixels, placement_.width)};
    blend_columns(down.first, columns, upper.data());
    if (weight != 0) blend_columns(down.second, columns, second_row.data());
    const int count = 3 * columns.size();
    for (int i = 0; i < count; ++i) out[i] = static_cast<float>(blend_down(upper[i], lower[i], weight)) / divisor;
  }
}

void Resizer::write_corners_row(int y, float* out) const {
  const ResizeTap down = resize_tap(y, image_.height, placement_.height);
  const std::uint8_t* upper = image_.pixels + row_bytes(image_) * down.first;
  const std::uint8_t* lower = image_.pixels + row_bytes(image_) * down.second;
  const float upper_share = (1 - down.weight) / placement_.preprocessing.divisor;
  const float lower_share = down.weight / placement_.preprocessing.divisor;
  const int red = first_colour();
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
