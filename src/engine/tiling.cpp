#include "detector/tiling.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "engine/model_defaults.h"
#include "vision/postprocess.h"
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

// The model's limit on boxes is meant for one input. The caller's is for the whole picture, and must not cost an object
// its parts before they are merged.
DetectOptions options_of_a_tile(DetectOptions options, const ModelInfo& model) {
  options.ignore_zones.clear();  // They are in fractions of the whole picture.
  if (options.max_boxes.value_or(0) > 0) {
    options.max_boxes = model.max_boxes == 0 ? 0 : std::max(*options.max_boxes, model.max_boxes);
  }
  return options;
}

// Newer models are run with lenient NMS or none, as their boxes for one object nearly coincide. Those from different
// tiles do not.
float seam_limit(const ModelInfo& model, float nms) {
  constexpr float kSameObject = 0.45F;
  if (model.nms_free) return kSameObject;
  return is_darknet_head(model.heads.front().kind) ? nms : std::min(nms, kSameObject);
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
  check_ignore_zones(options);
  if (batch < 1) throw Error(concat("the batch is ", batch), "give the one that the context was opened with");
  const ModelInfo& info = model.info();
  const std::vector<Tile> tiles = plan_tiles(image.width, image.height, info.input, tiling);
  const DetectOptions each = with_model_defaults(tiles.size() == 1 ? options : options_of_a_tile(options, info), info);

  // The whole picture goes alone, so that the context has checked it before anything points into it.
  BatchResult result;
  run_views(context, 1, {image}, each, result);
  if (tiles.size() == 1) return result;
  std::vector<ImageView> views;
  for (std::size_t i = 1; i < tiles.size(); ++i) views.push_back(view_of(image, tiles[i]));
  run_views(context, batch, views, each, result);

  const Stopwatch watch;
  std::vector<Detection> merged = merge_tiles(
      tiles, result.images,
      {seam_limit(info, each.nms), each.agnostic_nms || info.agnostic_nms, each.threshold, each.class_thresholds});
  const auto ignored = [&](const Detection& detection) { return is_ignored(detection.box, options); };
  merged.erase(std::remove_if(merged.begin(), merged.end(), ignored), merged.end());
  keep_best(merged, options.max_boxes.value_or(0));
  result.images.resize(1);
  result.images.front() = std::move(merged);
  result.times.decode_ms += watch.ms();
  return result;
}

}  // namespace detector
