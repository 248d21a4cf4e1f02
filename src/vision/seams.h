// From the boxes of overlapping tiles to one box for each object.
#pragma once

#include <map>
#include <vector>

#include "detector/types.h"
#include "vision/tiles.h"

namespace detector {

struct MergeOptions {
  float limit = 0.45F;  ///< As in NMS: boxes that overlap more are one object, and 0 keeps every box.
  bool agnostic = false;
  float threshold = 0;  ///< A box that still ends at a seam has its score halved, and must then exceed this.
  std::map<int, float> class_thresholds;
};

/// `found[i]` is in fractions of `tiles[i]`, and `tiles[0]` is the whole picture. The result is in fractions of the
/// picture, surest first.
std::vector<Detection> merge_tiles(const std::vector<Tile>& tiles, const std::vector<std::vector<Detection>>& found,
                                   const MergeOptions& options);

}  // namespace detector
