// From 8-bit pixels to the network's input: the formulas that all back ends share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/host_device.h"
#include "detector/types.h"

namespace detector {

/// Both are bilinear, without antialiasing.
enum class Resampling {
  corners,  ///< As Darknet: corner pixels coincide, and sizes are rounded down.
  centres,  ///< As OpenCV: the pictures' edges coincide, and values are rounded to 8 bits.
};

/// The default is Darknet's.
struct Preprocessing {
  Fit fit = Fit::stretch;
  Resampling resampling = Resampling::corners;
  bool bgr = false;
  float divisor = 255;          ///< Turns a value from 0 to 255 into the network's.
  float fill = 127.5F;          ///< Around the picture, from 0 to 255.
  bool rounds_size_up = false;  ///< With Resampling::centres, as Ultralytics does when it validates.

  DETECTOR_HOST_DEVICE float fill_value() const { return fill / divisor; }
};

inline Preprocessing darknet_preprocessing(bool letterbox) { return {letterbox ? Fit::centre : Fit::stretch}; }

/// The part of the network's input that the picture covers.
struct Placement {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
  Preprocessing preprocessing;
};

Placement place_picture(int width, int height, const Shape& input, const Preprocessing& preprocessing);

/// From fractions of the network's input to fractions of the picture.
Box undo_placement(Box box, const Placement& placement, const Shape& input);

DETECTOR_HOST_DEVICE int bytes_per_pixel(PixelFormat format) {
  return format == PixelFormat::grey ? 1 : format == PixelFormat::rgb || format == PixelFormat::bgr ? 3 : 4;
}

DETECTOR_HOST_DEVICE std::size_t row_bytes(const ImageView& image) {
  return image.row_bytes != 0 ? image.row_bytes : static_cast<std::size_t>(image.width) * bytes_per_pixel(image.format);
}

/// A network of 1 to 4 channels takes grey, grey and alpha, RGB, or RGBA, as from Darknet's loader.
constexpr int kMaxPictureChannels = 4;

DETECTOR_HOST_DEVICE bool is_alpha(int network_channels, int c) {
  return (network_channels == 2 || network_channels == 4) && c == network_channels - 1;
}

/// Channel `c` of a pixel for such a network, from 0 to 255. A pixel without alpha is opaque.
DETECTOR_HOST_DEVICE int pixel_channel(const std::uint8_t* pixel, PixelFormat format, int network_channels, int c) {
  if (is_alpha(network_channels, c)) return bytes_per_pixel(format) == 4 ? pixel[3] : 255;
  if (format == PixelFormat::grey) return pixel[0];
  const int red = format == PixelFormat::bgr || format == PixelFormat::bgra ? 2 : 0;
  if (network_channels <= 2) return (77 * pixel[red] + 150 * pixel[1] + 29 * pixel[2 - red]) >> 8;
  return pixel[red == 0 ? c : 2 - c];
}

/// A resized value is (1 − weight)·source[first] + weight·source[second].
struct ResizeTap {
  int first = 0;
  int second = 0;
  float weight = 0;
};

/// Corner-aligned, as in Darknet: the first and last positions of both sizes coincide.
DETECTOR_HOST_DEVICE ResizeTap resize_tap(int position, int source_size, int target_size) {
  const int last = source_size - 1;
  if (position == target_size - 1) return {last, last, 0};
  const float at = static_cast<float>(position) * (static_cast<float>(last) / static_cast<float>(target_size - 1));
  const int first = static_cast<int>(at);
  if (first >= last) return {last, last, 0};
  return {first, first + 1, at - static_cast<float>(first)};
}

/// A tap of Resampling::centres. Its weight is in units of 1 / kTapUnit.
struct FixedTap {
  int first = 0;
  int second = 0;
  int weight = 0;
};
constexpr int kTapUnit = 2048;

/// In integers, so that every device gets the same.
DETECTOR_HOST_DEVICE FixedTap centred_tap(int position, int source_size, int target_size) {
  const std::int64_t cell = 2 * std::int64_t{target_size};
  // One cell is added, to keep the quotient from being negative.
  const std::int64_t at = (2 * std::int64_t{position} + 1) * source_size + target_size;
  const int second = static_cast<int>(at / cell);
  const int weight = static_cast<int>((at % cell * kTapUnit + target_size) / cell);
  return {second > 0 ? second - 1 : 0, second < source_size ? second : source_size - 1, weight};
}

/// The two steps of OpenCV's 8-bit resize, with its rounding: along a row, then between two rows.
DETECTOR_HOST_DEVICE int blend_across(int left, int right, int weight) {
  return (left * (kTapUnit - weight) + right * weight) >> 4;
}
DETECTOR_HOST_DEVICE int blend_down(int upper, int lower, int weight) {
  return ((upper * (kTapUnit - weight) >> 16) + (lower * weight >> 16) + 2) >> 2;
}

/// Writes the `channels` values of pixel (y, x) of the network's input.
DETECTOR_HOST_DEVICE void sample_input(const ImageView& image, const Placement& placement, int channels, int y, int x,
                                       float* values) {
  const Preprocessing& how = placement.preprocessing;
  y -= placement.top;
  x -= placement.left;
  if (y < 0 || y >= placement.height || x < 0 || x >= placement.width) {
    for (int c = 0; c < channels; ++c) values[c] = how.fill_value();
    return;
  }
  const auto source = [&](int row, int column, int c) {
    const std::uint8_t* pixel =
        image.pixels + row_bytes(image) * row + static_cast<std::size_t>(column) * bytes_per_pixel(image.format);
    return pixel_channel(pixel, image.format, channels, how.bgr && channels >= 3 && c < 3 ? 2 - c : c);
  };
  if (how.resampling == Resampling::centres) {
    const FixedTap down = centred_tap(y, image.height, placement.height);
    const FixedTap across = centred_tap(x, image.width, placement.width);
    for (int c = 0; c < channels; ++c) {
      const auto along = [&](int row) {
        return blend_across(source(row, across.first, c), source(row, across.second, c), across.weight);
      };
      values[c] = static_cast<float>(blend_down(along(down.first), along(down.second), down.weight)) / how.divisor;
    }
    return;
  }
  const ResizeTap down = resize_tap(y, image.height, placement.height);
  const ResizeTap across = resize_tap(x, image.width, placement.width);
  for (int c = 0; c < channels; ++c) {
    const auto along = [&](int row) {
      return (1 - across.weight) * static_cast<float>(source(row, across.first, c)) +
             across.weight * static_cast<float>(source(row, across.second, c));
    };
    values[c] = ((1 - down.weight) * along(down.first) + down.weight * along(down.second)) / how.divisor;
  }
}

/// The whole input, by `sample_input`.
Tensor input_tensor(const ImageView& image, const Shape& input, const Preprocessing& preprocessing);

}  // namespace detector
