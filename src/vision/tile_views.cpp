#include "vision/tile_views.h"

#include <algorithm>
#include <cstddef>
#include <tuple>

#include "vision/masks.h"

namespace detector {
namespace {

// How far a view's guess of one keypoint can be trusted. A point beyond the tile was clipped to its border, or guessed.
std::tuple<bool, bool, float> trust(const TileView& view, std::size_t index) {
  if (!view.cut) return {true, true, view.detection->confidence};
  const Keypoint& point = view.detection->keypoints[index];
  const bool seen = point.x > 0 && point.x < 1 && point.y > 0 && point.y < 1;
  return {false, seen, point.score * view.detection->confidence};
}

}  // namespace

std::vector<Keypoint> joined_keypoints(const std::vector<TileView>& views, const Tile& whole) {
  std::vector<Keypoint> keypoints(views.empty() ? 0 : views.front().detection->keypoints.size());
  for (std::size_t i = 0; i < keypoints.size(); ++i) {
    const TileView& best = *std::max_element(
        views.begin(), views.end(), [&](const TileView& a, const TileView& b) { return trust(a, i) < trust(b, i); });
    const Keypoint& local = best.detection->keypoints[i];
    const Point point = in_picture({local.x, local.y}, best.tile, whole);
    keypoints[i] = {point.x, point.y, local.score};
  }
  return keypoints;
}

Mask joined_mask(const std::vector<TileView>& views, const Tile& whole) {
  Mask mask;
  for (const TileView& view : views) {
    if (!view.detection->mask) continue;
    Mask part = view.detection->mask;
    part.picture_width = whole.width;
    part.picture_height = whole.height;
    part.left += view.tile.left;
    part.top += view.tile.top;
    unite(mask, part);
  }
  return mask;
}

}  // namespace detector
