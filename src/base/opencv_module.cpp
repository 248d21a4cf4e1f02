#include "base/opencv_module.h"

#include <cstdlib>
#include <new>

#include "base/error.h"
#include "base/limits.h"
#include "base/module.h"
#include "base/text.h"
#include "build_config.h"

namespace detector {
namespace {

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != 0;
}

std::uint8_t* reserve_image(void* owner, int width, int height) {
  Image& image = *static_cast<Image*>(owner);
  image.width = width;
  image.height = height;
  const std::size_t pixels = static_cast<std::size_t>(width) * static_cast<std::size_t>(height);
  if (pixels > kMaxImagePixels) return nullptr;
  try {
    image.pixels.resize(pixels * (image.format == PixelFormat::grey ? 1 : image.format == PixelFormat::rgba ? 4 : 3));
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  return image.pixels.data();
}

}  // namespace

const OpenCvModule& opencv_module(const std::string& file, const std::string& purpose) {
  if (DETECTOR_OPENCV == 0)
    throw Error({file}, purpose + " needs OpenCV, and this build has OPENCV=0",
                "install libopencv-dev and rebuild with `make OPENCV=1`");
  static const auto* module =
      static_cast<const OpenCvModule*>(load_module("OpenCV", "libopencv-dev", kOpenCvModuleVersion));
  return *module;
}

Image decode_with_opencv(const std::uint8_t* bytes, std::size_t size, const std::string& name,
                         const std::string& format, int channels) {
  const OpenCvModule& module = opencv_module(name, "reading " + format);
  Image image;
  image.format = channels == 1 ? PixelFormat::grey : channels == 3 ? PixelFormat::rgb : PixelFormat::rgba;
  if (module.decode_image(bytes, size, channels, {&image, reserve_image})) return image;
  if (image.width > 0)
    throw Error({name},
                concat("a picture of ", image.width, "x", image.height, " exceeds the free memory or the limit of ",
                       kMaxImagePixels / 1'000'000, " megapixels"),
                "scale it down");
  throw Error({name}, concat("the ", format, " picture is damaged, cut short or of a kind that OpenCV cannot read"),
              "copy it again, or save it as PNG or JPEG");
}

bool can_show_windows() {
  if (DETECTOR_OPENCV == 0 || !(is_set("DISPLAY") || is_set("WAYLAND_DISPLAY"))) return false;
  try {
    return opencv_module("", "a window").display_answers();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace detector
