#include "vision/encode.h"

#include <cstddef>
#include <cstdint>

#include "base/error.h"
#include "base/text.h"
#include "graph/resize.h"

#ifndef __clang_analyzer__  // Analysing stb takes minutes and is not our business.
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#endif
#define STBI_WRITE_NO_STDIO
#include <stb_image_write.h>

namespace detector {
namespace {

void append(void* bytes, void* data, int size) {
  static_cast<std::string*>(bytes)->append(static_cast<const char*>(data), static_cast<std::size_t>(size));
}

template <class Write>
std::string encode(const ImageView& image, const Write& write) {
  const bool ready = image.format == PixelFormat::rgb && row_bytes(image) == static_cast<std::size_t>(image.width) * 3;
  const Image copy = ready ? Image() : to_rgb(image);
  std::string bytes;
  if (write(&bytes, ready ? image.pixels : copy.pixels.data()) == 0) {
    throw Error(concat("cannot encode a picture of ", image.width, "x", image.height, " pixels"), "free some memory");
  }
  return bytes;
}

}  // namespace

std::string encode_jpeg(const ImageView& image, int quality) {
  if (image.width > kMaxJpegSide || image.height > kMaxJpegSide) {
    throw Error(concat("a JPEG cannot hold ", image.width, "x", image.height, " pixels: its limit is ", kMaxJpegSide,
                       " a side"),
                "shrink the picture or cut it into parts");
  }
  return encode(image, [&](std::string* bytes, const std::uint8_t* pixels) {
    return stbi_write_jpg_to_func(append, bytes, image.width, image.height, 3, pixels, quality);
  });
}

std::string encode_png(const ImageView& image) {
  return encode(image, [&](std::string* bytes, const std::uint8_t* pixels) {
    return stbi_write_png_to_func(append, bytes, image.width, image.height, 3, pixels, 0);
  });
}

Image to_rgb(const ImageView& image) {
  Image rgb = {image.width, image.height, PixelFormat::rgb};
  rgb.pixels.resize(row_bytes(rgb.view()) * image.height);
  std::uint8_t* target = rgb.pixels.data();
  const int step = bytes_per_pixel(image.format);
  for (int y = 0; y < image.height; ++y) {
    const std::uint8_t* pixel = image.pixels + row_bytes(image) * y;
    for (int x = 0; x < image.width; ++x, pixel += step) {
      for (int c = 0; c < 3; ++c) *target++ = static_cast<std::uint8_t>(pixel_channel(pixel, image.format, 3, c));
    }
  }
  return rgb;
}

}  // namespace detector
