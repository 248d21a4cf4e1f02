#include "capi/libdarknet/pictures.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "capi/libdarknet/failure.h"
#include "graph/resize.h"

namespace detector::shim {
namespace {

Shape shape_of(const image& picture) { return {picture.c, picture.h, picture.w}; }

bool is_usable(const image& picture) {
  return picture.data != nullptr && std::min({picture.w, picture.h, picture.c}) > 0;
}

void require_usable(const image& picture) {
  if (!is_usable(picture)) throw Error("the image is empty", "check that it was read");
}

void from_bytes(const std::uint8_t* bytes, const image& picture) {
  const std::size_t pixels = shape_of(picture).pixels();
  for (int c = 0; c < picture.c; ++c) {
    float* plane = picture.data + c * pixels;
    for (std::size_t i = 0; i < pixels; ++i) plane[i] = static_cast<float>(bytes[i * picture.c + c]) / 255;
  }
}

/// Whether plane `c` of that many is alpha, which the picture lacks.
bool is_missing_alpha(const image& picture, int channels, int c) { return is_alpha(channels, c) && c >= picture.c; }

/// Resizes the first `target.c` planes. A grey picture serves for all colours, and one without alpha is opaque.
void resize(const image& picture, const Shape& target, bool letterbox, float* values) {
  const Placement place = place_picture(picture.w, picture.h, target, darknet_preprocessing(letterbox));
  if (letterbox) std::fill_n(values, target.size(), place.preprocessing.fill_value());
  std::vector<ResizeTap> columns(place.width);
  for (int x = 0; x < place.width; ++x) columns[x] = resize_tap(x, picture.w, place.width);
  for (int c = 0; c < target.c; ++c) {
    const bool opaque = is_missing_alpha(picture, target.c, c);
    const float* plane = picture.data + (picture.c == 1 || opaque ? 0 : c) * shape_of(picture).pixels();
    for (int y = 0; y < place.height; ++y) {
      const ResizeTap down = resize_tap(y, picture.h, place.height);
      const float* upper = plane + static_cast<std::size_t>(down.first) * picture.w;
      const float* lower = plane + static_cast<std::size_t>(down.second) * picture.w;
      float* out = values + c * target.pixels() + static_cast<std::size_t>(place.top + y) * target.w + place.left;
      if (opaque) {
        std::fill_n(out, place.width, 1.0F);
        continue;
      }
      for (const auto& [left, right, weight] : columns) {
        *out++ = (1 - down.weight) * ((1 - weight) * upper[left] + weight * upper[right]) +
                 down.weight * ((1 - weight) * lower[left] + weight * lower[right]);
      }
    }
  }
}

Picture resized(const image& source, int width, int height, bool letterbox) {
  require_usable(source);
  Picture result(width, height, source.c);
  resize(source, shape_of(result.view()), letterbox, result.view().data);
  return result;
}

Picture cropped(const image& source, std::int64_t left, std::int64_t top, int width, int height) {
  require_usable(source);
  Picture result(width, height, source.c);
  float* value = result.view().data;
  for (std::int64_t c = 0; c < source.c; ++c) {
    for (int y = 0; y < height; ++y) {
      const float* row = source.data + (c * source.h + std::clamp<std::int64_t>(top + y, 0, source.h - 1)) * source.w;
      for (int x = 0; x < width; ++x) *value++ = row[std::clamp<std::int64_t>(left + x, 0, source.w - 1)];
    }
  }
  return result;
}

}  // namespace

Picture::Picture(int width, int height, int channels) : shape_{channels, height, width} {
  if (std::min({width, height, channels}) < 1 || shape_.pixels() > kMaxImagePixels) {
    throw Error(concat("an image of ", width, "x", height, " with ", channels, " channels is out of range"),
                concat("use sizes from 1, and at most ", kMaxImagePixels / 1'000'000, " megapixels"));
  }
  values_.reset(allocate<float>(shape_.size()));
}

Picture::Picture(const Image& source, int channels) : Picture(source.width, source.height, channels) {
  const int step = bytes_per_pixel(source.format);
  float* value = values_.get();
  for (int c = 0; c < channels; ++c) {
    for (std::size_t at = 0; at < source.pixels.size(); at += step) {
      *value++ = static_cast<float>(pixel_channel(&source.pixels[at], source.format, channels, c)) / 255;
    }
  }
}

const float* fit_picture(const image& picture, const Shape& input, bool letterbox, std::vector<float>& buffer) {
  require_usable(picture);
  if (shape_of(picture) == input) return picture.data;
  if (picture.c != 1 && picture.c < input.c && !is_missing_alpha(picture, input.c, picture.c)) {
    throw Error(concat("the image has ", picture.c, " channels, but the network takes ", input.c), "convert it first");
  }
  // darknet.py makes colour images for any network, and Darknet would give a grey one the red plane.
  const bool to_grey = input.c == 1 && picture.c >= 3;
  const Shape planes{to_grey ? 3 : input.c, input.h, input.w};
  buffer.resize(planes.size());
  resize(picture, planes, letterbox, buffer.data());
  const std::size_t pixels = input.pixels();
  for (std::size_t i = 0; to_grey && i < pixels; ++i) {
    buffer[i] = (77 * buffer[i] + 150 * buffer[pixels + i] + 29 * buffer[2 * pixels + i]) / 256;
  }
  return buffer.data();
}

}  // namespace detector::shim

namespace shim = detector::shim;

image make_image(int w, int h, int c) {
  return shim::attempt(image{}, [&] { return shim::Picture(w, h, c).release(); });
}

image load_image_color(const char* path, int w, int h) {
  return shim::attempt(image{}, [&] {
    shim::Picture loaded(detector::load_image(shim::required(path, "the path")));
    return w == 0 || h == 0 ? loaded.release() : shim::resized(loaded.view(), w, h, false).release();
  });
}

image letterbox_image(image source, int w, int h) {
  return shim::attempt(image{}, [&] { return shim::resized(source, w, h, true).release(); });
}

image resize_image(image source, int w, int h) {
  return shim::attempt(image{}, [&] { return shim::resized(source, w, h, false).release(); });
}

image resize_min(image source, int side) {
  const int shorter = std::max(std::min(source.w, source.h), 1);
  if (shorter == side) return source;
  const auto scaled = [&](std::int64_t length) {
    return static_cast<int>(std::clamp<std::int64_t>(length * side / shorter, INT_MIN, INT_MAX));
  };
  return resize_image(source, scaled(source.w), scaled(source.h));
}

image crop_image(image source, int left, int top, int w, int h) {
  return shim::attempt(image{}, [&] { return shim::cropped(source, left, top, w, h).release(); });
}

void quantize_image(image picture) {
  if (!shim::is_usable(picture)) return;
  std::for_each(picture.data, picture.data + shim::shape_of(picture).size(),
                [](float& value) { value = std::trunc(value * 255) / 255; });
}

void free_image(image picture) { std::free(picture.data); }

void copy_image_from_bytes(image picture, const char* bytes) {
  if (shim::is_usable(picture) && bytes != nullptr)
    shim::from_bytes(reinterpret_cast<const std::uint8_t*>(bytes), picture);
}

void rgbgr_image(image picture) {
  if (!shim::is_usable(picture) || picture.c < 3) return;
  const std::size_t pixels = shim::shape_of(picture).pixels();
  std::swap_ranges(picture.data, picture.data + pixels, picture.data + 2 * pixels);
}
