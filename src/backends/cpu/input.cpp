#include "backends/cpu/input.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "backends/cpu/quad.h"

namespace detector::cpu {
namespace {

using IntQuad = std::int32_t __attribute__((vector_size(sizeof(Quad))));

/// A pixel's first three bytes, and a fourth of no meaning.
Quad colour_at(const std::uint8_t* pixel) {
  const IntQuad bytes = {pixel[0], pixel[1], pixel[2], 0};
  return __builtin_convertvector(bytes, Quad);
}

}  // namespace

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
