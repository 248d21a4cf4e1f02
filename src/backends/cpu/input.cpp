#include "backends/cpu/input.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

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
  const bool in_colour = channels == 3 && image_.format != PixelFormat::grey;
  if (in_colour && how.resampling == Resampling::centres) write_centres_rows(rows, out);
  for (int y = rows.start(); y < rows.end; ++y) {
    float* row = out + y * row_floats;
    if (y < placement_.top || y >= placement_.top + placement_.height) {
      std::fill_n(row, row_floats, how.fill_value());
    } else if (in_colour) {
      std::fill_n(row, placement_.left * channels, how.fill_value());
      if (how.resampling != Resampling::centres)
        write_corners_row(y - placement_.top, row + placement_.left * channels);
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

// In strips, so that a row of the picture which two of the input's rows share is blended across only once.
void Resizer::write_centres_rows(const Range& rows, float* out) const {
  constexpr int kStripPixels = 256;
  struct Blended {
    int row = -1;
    std::array<std::int16_t, std::size_t{3} * kStripPixels> values;
  };
  const float divisor = placement_.preprocessing.divisor;
  const int end = std::min<int>(rows.end, placement_.top + placement_.height);
  for (int x = 0; x < placement_.width; x += kStripPixels) {
    const Range columns = {x, std::min(x + kStripPixels, placement_.width)};
    const int count = 3 * columns.size();
    std::array<Blended, 2> by_parity;
    const auto blended = [&](int row) {
      Blended& kept = by_parity[row % 2];
      if (std::exchange(kept.row, row) != row) blend_columns(row, columns, kept.values.data());
      return kept.values.data();
    };
    for (int y = std::max<int>(rows.start(), placement_.top); y < end; ++y) {
      const FixedTap down = centred_tap(y - placement_.top, image_.height, placement_.height);
      const auto weight = static_cast<std::int16_t>(down.weight);  // 16-bit factors let the compiler use 16-bit lanes.
      const std::int16_t* upper = blended(down.first);
      const std::int16_t* lower = weight == 0 ? upper : blended(down.second);
      float* run = out + (static_cast<std::size_t>(y) * input_.w + placement_.left + x) * 3;
      for (int i = 0; i < count; ++i) run[i] = static_cast<float>(blend_down(upper[i], lower[i], weight)) / divisor;
    }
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
