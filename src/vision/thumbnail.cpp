#include "vision/thumbnail.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/resize.h"
#include "vision/pixels.h"

namespace detector {

Image thumbnail(const Image& image, int longer_side) {
  const int longer = std::max(image.width, image.height);
  if (longer <= longer_side) return image;
  const auto shrunk = [&](std::int64_t side) {
    return std::max(1, static_cast<int>((side * longer_side + longer / 2) / longer));
  };
  Image small = {0, 0, image.format};
  resize_image(small, shrunk(image.width), shrunk(image.height));
  const std::size_t channels = bytes_per_pixel(image.format);
  const auto start = [](std::size_t position, int from, int to) { return position * from / to; };
  std::vector<std::uint64_t> columns(image.width * channels);
  std::uint8_t* out = small.pixels.data();
  for (int y = 0; y < small.height; ++y) {
    const std::size_t top = start(y, image.height, small.height);
    const std::size_t bottom = start(y + 1, image.height, small.height);
    std::fill(columns.begin(), columns.end(), 0);
    const std::uint8_t* in = image.pixels.data() + top * columns.size();
    for (std::size_t row = top; row < bottom; ++row) {
      for (std::uint64_t& sum : columns) sum += *in++;
    }
    for (int x = 0; x < small.width; ++x) {
      const std::size_t left = start(x, image.width, small.width);
      const std::size_t right = start(x + 1, image.width, small.width);
      const std::size_t area = (right - left) * (bottom - top);
      for (std::size_t channel = 0; channel < channels; ++channel) {
        std::uint64_t sum = area / 2;
        for (std::size_t column = left; column < right; ++column) sum += columns[column * channels + channel];
        *out++ = static_cast<std::uint8_t>(sum / area);
      }
    }
  }
  return small;
}

}  // namespace detector
