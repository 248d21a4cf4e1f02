// What the tests of drawings share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "detector/image.h"
#include "vision/scene.h"

namespace detector::test {

constexpr std::uint8_t kGrey = 90;

inline Image grey_field(int width, int height, PixelFormat format = PixelFormat::rgb) {
  return {width, height, format, std::vector<std::uint8_t>(static_cast<std::size_t>(width) * height * 3, kGrey)};
}

inline Detection object(Box box, int class_id = 0) { return {box, 1, class_id, 0.9F, {{class_id, 0.9F}}}; }

inline int value_at(const Image& image, int x, int y, int channel) {
  return image.pixels.at((y * image.width + x) * 3 + channel);
}

/// Owns what a Scene refers to. The built-in font keeps the results the same on every system.
struct Stage {
  Stage() { style.font = "builtin"; }

  Scene scene() const { return {detections, names, ids, counts, trails, &candidates}; }

  /// The next frame of a tracked video.
  void show(std::vector<Detection> found, std::vector<std::int64_t> their_ids) {
    detections = std::move(found);
    ids = std::move(their_ids);
    trails.follow(detections, ids, style);
  }

  Image drawn_on(Image image) const {
    draw_scene(canvas_of(image), scene(), style);
    return image;
  }

  std::vector<Detection> detections;
  std::vector<std::string> names = {"dog", "traffic light"};
  std::vector<std::int64_t> ids;
  Tallies counts;
  Trails trails;
  std::vector<Detection> candidates;
  DrawStyle style;
};

}  // namespace detector::test
