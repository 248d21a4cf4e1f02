#include "arrays.h"

#include <stdexcept>

#include "base/limits.h"
#include "base/text.h"

namespace detector::python {

ImageView view_of(const Pixels& array, Image& spare) {
  const auto height = static_cast<std::int64_t>(array.shape(0));
  const auto width = static_cast<std::int64_t>(array.shape(1));
  const auto channels = static_cast<std::int64_t>(array.shape(2));
  if (channels != 1 && channels != 3 && channels != 4) throw std::invalid_argument("a pixel has 1, 3 or 4 channels");
  if (array.shape(0) * array.shape(1) > kMaxImagePixels) {
    throw Error(concat("the image is ", width, "x", height, ", above the limit of ", kMaxImagePixels / 1'000'000,
                       " megapixels"),
                "scale it down");
  }
  const PixelFormat format = format_of(array.shape(2));
  const ImageView view = {array.data(), static_cast<int>(width), static_cast<int>(height), format,
                          static_cast<std::size_t>(array.stride(0))};
  if (array.stride(1) == channels && array.stride(0) >= width * channels) {
    if (array.stride(2) == 1 || channels == 1) return view;
    // rgb[..., ::-1]
    if (array.stride(2) == -1 && channels == 3)
      return {view.pixels - 2, view.width, view.height, PixelFormat::rgb, view.row_bytes};
  }

  spare = {view.width, view.height, format, std::vector<std::uint8_t>(array.size())};
  std::uint8_t* target = spare.pixels.data();
  const auto source = array.view();
  for (std::int64_t y = 0; y < height; ++y) {
    for (std::int64_t x = 0; x < width; ++x) {
      for (std::int64_t c = 0; c < channels; ++c) *target++ = source(y, x, c);
    }
  }
  return spare.view();
}

}  // namespace detector::python
