// Where the tiles of a picture lie.
#pragma once

#include <vector>

#include "detector/tiling.h"
#include "detector/types.h"

namespace detector {

/// In pixels.
struct Tile {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
};

/// The whole picture first, then grids of ever smaller tiles, which have the shape of the network's `input` where the
/// picture allows. The options are valid. Throws Error if the tiles would be too many.
std::vector<Tile> plan_tiles(int width, int height, Shape input, const TileOptions& options);

/// From fractions of a tile to fractions of the `whole` picture.
Point in_picture(Point point, const Tile& tile, const Tile& whole);

/// Shares the pixels of `image`.
ImageView view_of(const ImageView& image, const Tile& tile);

}  // namespace detector
