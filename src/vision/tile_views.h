// One object's keypoints and mask, from what several tiles saw of it.
#pragma once

#include <vector>

#include "detector/types.h"
#include "vision/tiles.h"

namespace detector {

struct TileView {
  const Detection* detection = nullptr;  ///< In the frame of the tile.
  Tile tile;
  bool cut = false;  ///< Its box meets a seam, so the tile may have seen only a part.
};

/// In the frame of the `whole` picture. They are those of the surest view that is not cut. If all are, each point comes
/// from the view that is surest of it.
std::vector<Keypoint> joined_keypoints(const std::vector<TileView>& views, const Tile& whole);

/// The union, in the frame of the `whole` picture.
Mask joined_mask(const std::vector<TileView>& views, const Tile& whole);

}  // namespace detector
