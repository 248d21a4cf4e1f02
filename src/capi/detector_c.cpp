#include "detector/detector_c.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "build_config.h"
#include "detector/detector.h"
#include "engine/catalog.h"
#include "graph/resize.h"

struct detector_model {
  detector::Model model;
};

struct detector_context {
  // A box of the last image, and what C has been shown of it.
  struct Object {
    detector::Detection detection;
    detector_mask mask;
    std::vector<detector::Polygon> borders;
    std::vector<detector_polygon> polygons;
  };

  detector::Context context;
  std::vector<Object> objects;
  std::vector<detector_detection> found;
  std::vector<std::size_t> object_of;  // For each of `found`, since a box may keep several classes.
};

namespace detector {
namespace {

static_assert(static_cast<int>(PixelFormat::grey) == DETECTOR_GREY &&
              static_cast<int>(PixelFormat::rgb) == DETECTOR_RGB &&
              static_cast<int>(PixelFormat::bgr) == DETECTOR_BGR &&
              static_cast<int>(PixelFormat::rgba) == DETECTOR_RGBA &&
              static_cast<int>(PixelFormat::bgra) == DETECTOR_BGRA);
static_assert(static_cast<int>(Precision::automatic) == DETECTOR_PRECISION_AUTO &&
              static_cast<int>(Precision::fp32) == DETECTOR_PRECISION_FP32 &&
              static_cast<int>(Precision::fp16) == DETECTOR_PRECISION_FP16 &&
              static_cast<int>(Precision::half) == DETECTOR_PRECISION_HALF);
static_assert(static_cast<int>(KernelChoice::automatic) == DETECTOR_KERNELS_AUTO &&
              static_cast<int>(KernelChoice::library) == DETECTOR_KERNELS_LIBRARY &&
              static_cast<int>(KernelChoice::own) == DETECTOR_KERNELS_OWN &&
              static_cast<int>(KernelChoice::fastest) == DETECTOR_KERNELS_FASTEST);
// 0 stands for the model's own task or fit, so C counts from 1.
static_assert(static_cast<int>(Task::detect) + 1 == DETECTOR_TASK_DETECT &&
              static_cast<int>(Task::segment) + 1 == DETECTOR_TASK_SEGMENT &&
              static_cast<int>(Task::pose) + 1 == DETECTOR_TASK_POSE &&
              static_cast<int>(Task::obb) + 1 == DETECTOR_TASK_OBB);
static_assert(static_cast<int>(Fit::stretch) + 1 == DETECTOR_FIT_STRETCH &&
              static_cast<int>(Fit::centre) + 1 == DETECTOR_FIT_CENTRE &&
              static_cast<int>(Fit::top_left) + 1 == DETECTOR_FIT_TOP_LEFT);
static_assert(kModelDefault == DETECTOR_MODEL_DEFAULT);
// C reads these where they lie.
static_assert(sizeof(Point) == sizeof(detector_point) && offsetof(Point, y) == offsetof(detector_point, y));
static_assert(sizeof(Keypoint) == sizeof(detector_keypoint) &&
              offsetof(Keypoint, y) == offsetof(detector_keypoint, y) &&
              offsetof(Keypoint, score) == offsetof(detector_keypoint, score));

// The sizes that earlier headers record.
constexpr std::size_t kEarlierModelOptionsSizes[] = {offsetof(detector_model_options, task),
                                                     offsetof(detector_model_options, kernels)};
constexpr std::size_t kEarlierDetectOptionsSizes[] = {offsetof(detector_detect_options, max_boxes)};

constexpr const char* kUnknownField =
    "the options set a field that version " DETECTOR_VERSION " lacks; update the library";

struct BadArgument : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct LoadedImage : detector_image {
  Image storage;
};

detector_status report(detector_status status, std::string_view message, detector_error* error) {
  if (error == nullptr) return status;
  std::size_t length = std::min(message.size(), sizeof error->message - 1);
  while (length > 0 && length < message.size() && (message[length] & 0xC0) == 0x80) --length;  // Whole characters.
  error->message[message.copy(error->message, length)] = '\0';
  return status;
}

template <class Action>
detector_status attempt(detector_error* error, Action action) {
  try {
    action();
    return report(DETECTOR_OK, "", error);
  } catch (const BadArgument& failure) {
    return report(DETECTOR_INVALID_ARGUMENT, failure.what(), error);
  } catch (const Error& failure) {
    return report(DETECTOR_FAILED, failure.what(), error);
  } catch (const std::bad_alloc&) {
    return report(DETECTOR_OUT_OF_MEMORY, "out of memory; use a smaller size, or free some memory", error);
  } catch (const std::exception& failure) {
    return report(DETECTOR_INTERNAL_ERROR, failure.what(), error);
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) throw BadArgument(concat("the argument `", name, "` is NULL"));
  return pointer;
}

int checked_constant(int value, int last, const char* name) {
  if (value >= 0 && value <= last) return value;
  throw BadArgument(concat("`", name, "` is ", value, "; use one of the header's constants"));
}

template <class Enum>
Enum checked_enum(int value, Enum last, const char* name) {
  return static_cast<Enum>(checked_constant(value, static_cast<int>(last), name));
}

template <class Enum>
std::optional<Enum> optional_enum(int value, Enum last, const char* name) {
  if (checked_constant(value, static_cast<int>(last) + 1, name) == 0) return std::nullopt;
  return static_cast<Enum>(value - 1);
}

/// A program built with an earlier header passes a shorter struct. One built with a later header may pass a longer
/// one, as long as it leaves the new fields at zero.
template <class Options, std::size_t Versions>
Options checked_options(const Options* given, Options options, const std::size_t (&earlier_sizes)[Versions]) {
  constexpr std::size_t kLongestCredible = 4096;
  if (given == nullptr) return options;
  const auto* bytes = reinterpret_cast<const char*>(given);
  std::size_t size = 0;
  std::memcpy(&size, bytes, sizeof size);
  const bool earlier = std::count(earlier_sizes, earlier_sizes + Versions, size) > 0;
  if ((size < sizeof(Options) && !earlier) || size > kLongestCredible) {
    throw BadArgument(
        concat("`struct_size` is ", size, ", not ", sizeof(Options), "; start from the header's _INIT macro"));
  }
  const std::size_t known = std::min(size, sizeof(Options));
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) throw BadArgument(kUnknownField);
  std::memcpy(&options, bytes, known);
  return options;
}

ModelOptions model_options(const detector_model_options& given) {
  ModelOptions options;
  if (given.device != nullptr) options.device = given.device;
  options.precision = checked_enum(given.precision, Precision::half, "precision");
  options.kernels = checked_enum(given.kernels, KernelChoice::fastest, "kernels");
  if (given.reserved != 0) throw BadArgument(kUnknownField);
  options.threads = given.threads;
  options.width = given.width;
  options.height = given.height;
  options.letterbox = given.letterbox != 0;
  options.allow_extra_weights = given.allow_extra_weights != 0;
  options.task = optional_enum(given.task, Task::obb, "task");
  options.fit = optional_enum(given.fit, Fit::top_left, "fit");
  if (checked_constant(given.channel_order, DETECTOR_BGR, "channel_order") != 0) {
    options.bgr = given.channel_order == DETECTOR_BGR;
  }
  if (given.pixel_range != 0) options.pixel_range = given.pixel_range;
  options.picture_width = given.picture_width;
  options.picture_height = given.picture_height;
  if (given.log != nullptr) {
    options.log = [log = given.log, data = given.log_data](Severity severity, const std::string& line) {
      log(data, severity == Severity::warning ? 1 : 0, line.c_str());
    };
  }
  return options;
}

DetectOptions detect_options(const detector_detect_options& given) {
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

detector_context::Object& object_at(detector_context* context, std::size_t index) {
  const std::size_t count = required(context, "context")->found.size();
  if (index < count) return context->objects[context->object_of[index]];
  throw BadArgument(concat("`index` is ", index, ", but the last image gave ", count, " detections"));
}

/// Shows C the vector that `get` returns, or nothing after a failure.
template <class Item, class Get>
detector_status give_array(const Item** items, const char* name, std::size_t* count, detector_error* error, Get get) {
  return attempt(error, [&] {
    *required(count, "count") = 0;
    *required(items, name) = nullptr;
    const auto& vector = get();
    if (!vector.empty()) *items = reinterpret_cast<const Item*>(vector.data());
    *count = vector.size();
  });
}

}  // namespace
}  // namespace detector

using detector::attempt;
using detector::give_array;
using detector::object_at;
using detector::required;

const char* detector_version() { return DETECTOR_VERSION; }

detector_status detector_image_load(const char* path, int channels, detector_image** image, detector_error* error) {
  return attempt(error, [&] {
    *required(image, "image") = nullptr;
    if (channels < 1 || channels > detector::kMaxPictureChannels)
      throw detector::BadArgument(detector::concat("`channels` is ", channels, "; use 1 to 4"));
    auto loaded = std::make_unique<detector::LoadedImage>();
    const detector::Image& stored = loaded->storage = detector::load_image(required(path, "path"), channels);
    static_cast<detector_image&>(*loaded) = {stored.pixels.data(), stored.width, stored.height,
                                             static_cast<int>(stored.format), 0};
    *image = loaded.release();
  });
}

void detector_image_free(detector_image* image) { delete static_cast<detector::LoadedImage*>(image); }

detector_status detector_model_load(const char* cfg, const char* weights, const detector_model_options* options,
                                    detector_model** model, detector_error* error) {
  return attempt(error, [&] {
    *required(model, "model") = nullptr;
    const auto given = detector::checked_options<detector_model_options>(options, DETECTOR_MODEL_OPTIONS_INIT,
                                                                         detector::kEarlierModelOptionsSizes);
    if (detector::is_model_file(required(cfg, "cfg")) && weights == nullptr) weights = "";
    const detector::ModelFiles files{cfg, required(weights, "weights"), given.names != nullptr ? given.names : ""};
    *model = new detector_model{detector::Model(files, detector::model_options(given))};
  });
}

void detector_model_free(detector_model* model) { delete model; }

int detector_model_width(const detector_model* model) { return model == nullptr ? 0 : model->model.info().input.w; }
int detector_model_height(const detector_model* model) { return model == nullptr ? 0 : model->model.info().input.h; }
int detector_model_channels(const detector_model* model) { return model == nullptr ? 0 : model->model.info().input.c; }
int detector_model_class_count(const detector_model* model) {
  return model == nullptr ? 0 : model->model.info().classes;
}

const char* detector_model_class_name(const detector_model* model, int class_id) {
  if (class_id < 0 || class_id >= detector_model_class_count(model)) return nullptr;
  return model->model.info().names[class_id].c_str();
}

const char* detector_model_device(const detector_model* model) {
  return model == nullptr ? nullptr : model->model.info().device.id.c_str();
}

int detector_model_task(const detector_model* model) {
  return model == nullptr ? 0 : static_cast<int>(model->model.info().task) + 1;
}

int detector_model_keypoint_count(const detector_model* model) {
  return model == nullptr ? 0 : model->model.info().keypoints;
}

float detector_model_threshold(const detector_model* model) {
  return model == nullptr ? 0 : model->model.info().threshold;
}

float detector_model_nms(const detector_model* model) {
  return model == nullptr || model->model.info().nms_free ? 0 : model->model.info().nms;
}

int detector_model_max_boxes(const detector_model* model) {
  return model == nullptr ? 0 : model->model.info().max_boxes;
}

detector_status detector_context_open(const detector_model* model, detector_context** context, detector_error* error) {
  return attempt(error, [&] {
    *required(context, "context") = nullptr;
    *context = new detector_context{detector::Context(required(model, "model")->model), {}, {}, {}};
  });
}

void detector_context_free(detector_context* context) { delete context; }

detector_status detector_detect(detector_context* context, const detector_image* image,
                                const detector_detect_options* options, const detector_detection** detections,
                                size_t* count, detector_error* error) {
  return attempt(error, [&] {
    *required(count, "count") = 0;
    *required(detections, "detections") = nullptr;
    std::vector<detector_detection>& found = required(context, "context")->found;
    const auto format = detector::checked_enum(required(image, "image")->format, detector::PixelFormat::bgra, "format");
    const detector::ImageView view{image->pixels, image->width, image->height, format, image->row_bytes};
    const auto given = detector::checked_options<detector_detect_options>(options, DETECTOR_DETECT_OPTIONS_OF_MODEL,
                                                                          detector::kEarlierDetectOptionsSizes);
    found.clear();
    context->objects.clear();
    context->object_of.clear();
    for (detector::Detection& detection : context->context.detect(view, detector::detect_options(given))) {
      const detector::Box& box = detection.box;
      for (const auto& [class_id, score] : detection.scores) {
        context->object_of.push_back(context->objects.size());
        found.push_back({box.x, box.y, box.w, box.h, score, class_id});
      }
      context->objects.push_back({std::move(detection), {}, {}, {}});
    }
    *detections = found.data();
    *count = found.size();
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
