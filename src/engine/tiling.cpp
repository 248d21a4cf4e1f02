#include "detector/tiling.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "vision/seams.h"
#include "vision/tiles.h"

namespace detector {
namespace {

void append(BatchResult& all, BatchResult part) {
  for (std::vector<Detection>& detections : part.images) all.images.push_back(std::move(detections));
  all.times.prepare_ms += part.times.prepare_ms;
  all.times.network_ms += part.times.network_ms;
  all.times.decode_ms += part.times.decode_ms;
}

// Keeps the context's queue full, so that a GPU does not wait for NMS.
void run_views(Context& context, std::size_t batch, const std::vector<ImageView>& views, const DetectOptions& options,
               BatchResult& all) {
  int in_flight = 0;
  try {
    for (std::size_t next = 0; next < views.size() || in_flight > 0;) {
      if (next < views.size() && in_flight < Context::kMaxInFlight) {
        const std::size_t end = std::min(next + batch, views.size());
        context.submit({views.data() + next, views.data() + end}, options);
        ++in_flight;
        next = end;
      } else {
        --in_flight;
        append(all, context.wait());
      }
    }
  } catch (...) {
    for (; in_flight > 0; --in_flight) {
      try {
        context.wait();
      } catch (const Error&) {  // The first error is the one to report.
      }
    }
    throw;
  }
}

}  // namespace

void check_tile_options(const TileOptions& tiling) {
  constexpr int kSmallestTile = 32;
  constexpr float kMostOverlap = 0.9F;
  if (tiling.size != 0 && tiling.size < kSmallestTile) {
    throw Error(concat("the tile size is ", tiling.size),
                concat("give ", kSmallestTile, " pixels or more, or 0 to have it chosen"));
  }
  if (!(tiling.overlap >= 0 && tiling.overlap <= kMostOverlap)) {
    throw Error(concat("the tile overlap is ", tiling.overlap), concat("give a fraction from 0 to ", kMostOverlap));
  }
}

BatchResult detect_tiled(const Model& model, Context& context, int batch, const ImageView& image,
                         const DetectOptions& options, const TileOptions& tiling) {
  check_tile_options(tiling);
  if (batch < 1) throw Error(concat("the batch is ", batch), "give the one that the context was opened with");
  const std::vector<Tile> tiles = plan_tiles(image.width, image.height, model.info().input, tiling);

  // The whole picture goes alone, so that the context has checked it before anything points into it.
  BatchResult result;
  run_views(context, 1, {image}, options, result);
  if (tiles.size() == 1) return result;
  std::vector<ImageView> views;
  for (std::size_t i = 1; i < tiles.size(); ++i) views.push_back(view_of(image, tiles[i]));
  run_views(context, batch, views, options, result);

  const Stopwatch watch;
  result.images = {merge_tiles(tiles, result.images, {options.nms, options.agnostic_nms, options.threshold})};
  result.times.decode_ms += watch.ms();
  return result;
}

}  // namespace detector
