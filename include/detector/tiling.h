// Finding small objects in large pictures.
#pragma once

#include "detector/context.h"
#include "detector/model.h"
#include "detector/types.h"

namespace detector {

struct TileOptions {
  int size = 0;  ///< The longer side of a tile in pixels, 32 or more. 0 chooses by the network and the picture.
  float overlap = 0.25F;  ///< The least share of a tile that its neighbour sees too, from 0 to 0.9.
};

/// Detects in the whole picture and in overlapping tiles of it, and merges the boxes across the seams. A picture that
/// fits one tile gives just what Context::detect gives.
///
/// `context` is idle, before and after, and was opened on `model` with a batch of at least `batch`. The result has one
/// entry in `images`, and the times of all passes together. Throws Error.
BatchResult detect_tiled(const Model& model, Context& context, int batch, const ImageView& image,
                         const DetectOptions& options = DetectOptions::of_model(), const TileOptions& tiling = {});

/// Throws the Error that `detect_tiled` would throw for these options.
void check_tile_options(const TileOptions& tiling);

}  // namespace detector
