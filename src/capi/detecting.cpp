// The C API's contexts, and what they find in a picture.
#include <cstddef>
#include <utility>
#include <vector>

#include "capi/calls.h"
#include "capi/model.h"
#include "detector/context.h"
#include "detector/tiling.h"

struct detector_context {
  // A box of the last image, and what C has been shown of it.
  struct Object {
    detector::Detection detection;
    detector_mask mask;
    std::vector<detector::Polygon> borders;
    std::vector<detector_polygon> polygons;
  };

  detector::Model model;
  int batch;
  detector::Context context;
  std::vector<Object> objects;
  std::vector<detector_detection> found;
  std::vector<std::size_t> object_of;  // For each of `found`, since a box may keep several classes.
};

namespace detector::capi {
namespace {

constexpr detector_tile_options kDefaultTiling = DETECTOR_TILE_OPTIONS_INIT;

static_assert(kModelDefault == DETECTOR_MODEL_DEFAULT);
static_assert(kDefaultTiling.overlap == TileOptions{}.overlap);
// C reads these where they lie.
static_assert(sizeof(Point) == sizeof(detector_point) && offsetof(Point, y) == offsetof(detector_point, y));
static_assert(sizeof(Keypoint) == sizeof(detector_keypoint) &&
              offsetof(Keypoint, y) == offsetof(detector_keypoint, y) &&
              offsetof(Keypoint, score) == offsetof(detector_keypoint, score));

ImageView view_of(const detector_image* image) {
  const PixelFormat format = checked_enum(required(image, "image")->format, PixelFormat::bgra, "format");
  return {image->pixels, image->width, image->height, format, image->row_bytes};
}

DetectOptions detect_options(const detector_detect_options* chosen) {
  const auto given = checked_options<detector_detect_options>(chosen, DETECTOR_DETECT_OPTIONS_OF_MODEL,
                                                              {offsetof(detector_detect_options, max_boxes)});
  DetectOptions options;
  options.threshold = given.threshold;
  options.nms = given.nms;
  options.agnostic_nms = given.agnostic_nms != 0;
  if (given.class_count > 0) {
    const int* classes = required(given.classes, "classes");
    options.classes.assign(classes, classes + given.class_count);
  }
  if (given.max_boxes != 0) options.max_boxes = given.max_boxes == DETECTOR_ALL_BOXES ? 0 : given.max_boxes;
  options.masks = given.skip_masks == 0;
  return options;
}

void forget_results(detector_context* context) {
  required(context, "context")->found.clear();
  context->objects.clear();
  context->object_of.clear();
}

const std::vector<detector_detection>& keep_results(detector_context& context, std::vector<Detection> detections) {
  for (Detection& detection : detections) {
    const Box& box = detection.box;
    for (const auto& [class_id, score] : detection.scores) {
      context.object_of.push_back(context.objects.size());
      context.found.push_back({box.x, box.y, box.w, box.h, score, class_id});
    }
    context.objects.push_back({std::move(detection), {}, {}, {}});
  }
  return context.found;
}

detector_context::Object& object_at(detector_context* context, std::size_t index) {
  const std::size_t count = required(context, "context")->found.size();
  if (index < count) return context->objects[context->object_of[index]];
  throw BadArgument(concat("`index` is ", index, ", but the last image gave ", count, " detections"));
}

}  // namespace
}  // namespace detector::capi

namespace capi = detector::capi;
using capi::attempt;
using capi::give_array;
using capi::object_at;
using capi::required;

detector_status detector_context_open(const detector_model* model, detector_context** context, detector_error* error) {
  return detector_context_open_batch(model, 1, context, error);
}

detector_status detector_context_open_batch(const detector_model* model, int batch, detector_context** context,
                                            detector_error* error) {
  return attempt(error, [&] {
    *required(context, "context") = nullptr;
    const detector::Model& shared = required(model, "model")->model;
    *context = new detector_context{shared, batch, detector::Context(shared, batch), {}, {}, {}};
  });
}

void detector_context_free(detector_context* context) { delete context; }

detector_status detector_detect(detector_context* context, const detector_image* image,
                                const detector_detect_options* options, const detector_detection** detections,
                                size_t* count, detector_error* error) {
  return give_array(
      detections, "detections", count, error, [&]() -> auto& {
        capi::forget_results(context);
        return capi::keep_results(*context,
                                  context->context.detect(capi::view_of(image), capi::detect_options(options)));
      });
}

detector_status detector_detect_tiled(detector_context* context, const detector_image* image,
                                      const detector_detect_options* options, const detector_tile_options* tiling,
                                      const detector_detection** detections, size_t* count, detector_error* error) {
  return give_array(
      detections, "detections", count, error, [&]() -> auto& {
        capi::forget_results(context);
        const auto tiles = capi::checked_options(tiling, capi::kDefaultTiling);
        detector::BatchResult result =
            detector::detect_tiled(context->model, context->context, context->batch, capi::view_of(image),
                                   capi::detect_options(options), {tiles.size, tiles.overlap});
        return capi::keep_results(*context, std::move(result.images.front()));
      });
}

detector_status detector_detection_keypoints(detector_context* context, size_t index,
                                             const detector_keypoint** keypoints, size_t* count,
                                             detector_error* error) {
  return give_array(
      keypoints, "keypoints", count, error, [&]() -> auto& { return object_at(context, index).detection.keypoints; });
}

detector_status detector_detection_corners(detector_context* context, size_t index, const detector_point** corners,
                                           size_t* count, detector_error* error) {
  return give_array(
      corners, "corners", count, error, [&]() -> auto& { return object_at(context, index).detection.corners; });
}

detector_status detector_detection_mask(detector_context* context, size_t index, const detector_mask** mask,
                                        detector_error* error) {
  return attempt(error, [&] {
    *required(mask, "mask") = nullptr;
    detector_context::Object& object = object_at(context, index);
    const detector::Mask& own = object.detection.mask;
    object.mask = {own.left, own.top, own.width, own.height, own.pixels.data()};
    if (own) *mask = &object.mask;
  });
}

detector_status detector_detection_polygons(detector_context* context, size_t index, const detector_polygon** polygons,
                                            size_t* count, detector_error* error) {
  return give_array(
      polygons, "polygons", count, error, [&]() -> auto& {
        detector_context::Object& object = object_at(context, index);
        if (!object.polygons.empty() || !object.detection.mask) return object.polygons;
        object.borders = detector::mask_polygons(object.detection.mask);
        object.polygons.reserve(object.borders.size());
        for (const detector::Polygon& border : object.borders) {
          object.polygons.push_back({reinterpret_cast<const detector_point*>(border.data()), border.size()});
        }
        return object.polygons;
      });
}
