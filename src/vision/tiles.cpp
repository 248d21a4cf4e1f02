#include "vision/tiles.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "graph/resize.h"

namespace detector {
namespace {

constexpr int kMaxTiles = 65536;

// Networks are trained on photographs that were shrunk by about this much, so it costs little and halves the tiles.
constexpr double kAutomaticShrink = 1.5;

// The tiles along one side of the picture, evenly spread from end to end.
struct Row {
  int length, tile, count;

  int start(int i) const {
    return count == 1 ? 0 : static_cast<int>(std::lround(static_cast<double>(length - tile) * i / (count - 1)));
  }
};

Row plan_row(int length, double wanted, double overlap) {
  constexpr double kStretch = 1.15;       // A second tile would see hardly anything new.
  constexpr double kLeastOverlap = 0.08;  // The parts of an object are matched where both tiles see it.
  if (length <= wanted * kStretch) return {length, length, 1};
  const int tile = std::max(1, static_cast<int>(std::lround(wanted)));
  const int step = std::max(1, static_cast<int>(tile * (1 - std::max(overlap, kLeastOverlap))));
  return {length, tile, (length - tile - 1) / step + 2};
}

// The sizes of the grids, as multiples of the network's input, largest first. An object too large for the tiles of one
// grid must not be too small for the next, or for the whole picture's pass.
std::vector<double> grid_scales(double finest, double whole) {
  constexpr double kLargestStep = 3;
  const int steps = std::max(1, static_cast<int>(std::ceil(std::log(whole / finest) / std::log(kLargestStep))));
  std::vector<double> scales;
  for (int i = steps - 1; i >= 0; --i) scales.push_back(finest * std::pow(whole / finest, 1.0 * i / steps));
  return scales;
}

}  // namespace

std::vector<Tile> plan_tiles(int width, int height, Shape input, const TileOptions& options) {
  std::vector<Tile> tiles = {{0, 0, width, height}};
  if (width <= 0 || height <= 0) return tiles;
  const double finest = options.size > 0 ? 1.0 * options.size / std::max(input.w, input.h) : kAutomaticShrink;
  const double whole = std::max(1.0 * width / input.w, 1.0 * height / input.h);
  for (const double scale : grid_scales(finest, whole)) {
    const Row across = plan_row(width, scale * input.w, options.overlap);
    const Row down = plan_row(height, scale * input.h, options.overlap);
    if (across.count == 1 && down.count == 1) continue;
    if (1.0 * across.count * down.count + static_cast<double>(tiles.size()) > kMaxTiles) {
      throw Error(
          concat("a picture of ", width, "x", height, " would need more than the limit of ", kMaxTiles, " tiles"),
          "choose a larger tile size or less overlap");
    }
    for (int y = 0; y < down.count; ++y) {
      for (int x = 0; x < across.count; ++x) tiles.push_back({across.start(x), down.start(y), across.tile, down.tile});
    }
  }
  return tiles;
}

Point in_picture(Point point, const Tile& tile, const Tile& whole) {
  return {static_cast<float>((tile.left + 1.0 * point.x * tile.width) / whole.width),
          static_cast<float>((tile.top + 1.0 * point.y * tile.height) / whole.height)};
}

ImageView view_of(const ImageView& image, const Tile& tile) {
  const std::size_t offset =
      row_bytes(image) * tile.top + static_cast<std::size_t>(tile.left) * bytes_per_pixel(image.format);
  return {image.pixels + offset, tile.width, tile.height, image.format, row_bytes(image)};
}

}  // namespace detector
