// The C API's images and models.
#include <cstddef>
#include <memory>
#include <optional>

#include "capi/calls.h"
#include "capi/model.h"
#include "detector/image.h"
#include "engine/catalog.h"
#include "graph/resize.h"

namespace detector::capi {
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
struct LoadedImage : detector_image {
  Image storage;
};

template <class Enum>
std::optional<Enum> optional_enum(int value, Enum last, const char* name) {
  if (checked_constant(value, static_cast<int>(last) + 1, name) == 0) return std::nullopt;
  return static_cast<Enum>(value - 1);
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

}  // namespace
}  // namespace detector::capi

namespace capi = detector::capi;
using capi::attempt;
using capi::required;

const char* detector_version() { return DETECTOR_VERSION; }

detector_status detector_image_load(const char* path, int channels, detector_image** image, detector_error* error) {
  return attempt(error, [&] {
    *required(image, "image") = nullptr;
    if (channels < 1 || channels > detector::kMaxPictureChannels)
      throw capi::BadArgument(detector::concat("`channels` is ", channels, "; use 1 to 4"));
    auto loaded = std::make_unique<capi::LoadedImage>();
    const detector::Image& stored = loaded->storage = detector::load_image(required(path, "path"), channels);
    static_cast<detector_image&>(*loaded) = {stored.pixels.data(), stored.width, stored.height,
                                             static_cast<int>(stored.format), 0};
    *image = loaded.release();
  });
}

void detector_image_free(detector_image* image) { delete static_cast<capi::LoadedImage*>(image); }

detector_status detector_model_load(const char* cfg, const char* weights, const detector_model_options* options,
                                    detector_model** model, detector_error* error) {
  return attempt(error, [&] {
    *required(model, "model") = nullptr;
    const auto given = capi::checked_options<detector_model_options>(
        options, DETECTOR_MODEL_OPTIONS_INIT,
        {offsetof(detector_model_options, task), offsetof(detector_model_options, kernels)});
    if (detector::is_model_file(required(cfg, "cfg")) && weights == nullptr) weights = "";
    const detector::ModelFiles files{cfg, required(weights, "weights"), given.names != nullptr ? given.names : ""};
    *model = new detector_model{detector::Model(files, capi::model_options(given))};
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
