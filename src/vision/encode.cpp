#include "vision/encode.h"

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "build_config.h"
#include "graph/resize.h"
#include "vision/libjpeg.h"
#include "vision/pixels.h"

#if __has_include(<stb_image_write.h>)  // Only pip builds without it.
#define HAS_STB_WRITER
#ifndef __clang_analyzer__  // Analysing stb takes minutes and is not our business.
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#endif
#define STBI_WRITE_NO_STDIO
#include <stb_image_write.h>
#endif

namespace detector {
namespace {

#ifdef HAS_STB_WRITER
void append(void* bytes, void* data, int size) {
  static_cast<std::string*>(bytes)->append(static_cast<const char*>(data), static_cast<std::size_t>(size));
}

/// A JPEG if there is a quality, and otherwise a PNG.
std::string encode_with_stb(const ImageView& image, std::optional<int> quality) {
  const bool ready = image.format == PixelFormat::rgb && row_bytes(image) == static_cast<std::size_t>(image.width) * 3;
  const Image copy = ready ? Image() : to_rgb(image);
  const std::uint8_t* pixels = ready ? image.pixels : copy.pixels.data();
  std::string bytes;
  const int written = quality ? stbi_write_jpg_to_func(append, &bytes, image.width, image.height, 3, pixels, *quality)
                              : stbi_write_png_to_func(append, &bytes, image.width, image.height, 3, pixels, 0);
  if (written == 0) {
    throw Error(concat("cannot encode a picture of ", image.width, "x", image.height, " pixels"), "free some memory");
  }
  return bytes;
}
#else
std::string encode_with_stb(const ImageView& /*image*/, std::optional<int> quality) {
  throw Error(concat("writing ", quality ? "JPEG" : "PNG", " needs stb_image_write"),
              "install libstb-dev and build again");
}
#endif

}  // namespace

std::string encode_jpeg(const ImageView& image, int quality) {
  if (image.width > kMaxJpegSide || image.height > kMaxJpegSide) {
    throw Error(concat("a JPEG cannot hold ", image.width, "x", image.height, " pixels: its limit is ", kMaxJpegSide,
                       " a side"),
                "shrink the picture or cut it into parts");
  }
  if constexpr (DETECTOR_LIBJPEG != 0) return encode_with_libjpeg(image, quality);
  return encode_with_stb(image, quality);
}

std::string encode_png(const ImageView& image) { return encode_with_stb(image, std::nullopt); }

Image to_rgb(const ImageView& image) {
  Image rgb;
  convert_pixels(image, rgb);
  return rgb;
}

}  // namespace detector
