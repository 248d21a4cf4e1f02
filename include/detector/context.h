// Running a model.
#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "detector/model.h"
#include "detector/types.h"

namespace detector {

/// As DetectOptions::threshold or `nms`, it stands for the value in ModelInfo.
constexpr float kModelDefault = std::numeric_limits<float>::lowest();

struct DetectOptions {
  float threshold = 0.25F;            ///< A score must exceed it.
  float nms = 0.45F;                  ///< The overlap above which the weaker box loses; 0 keeps every box.
  std::optional<NmsKind> nms_kind;    ///< Replaces the kind that the .cfg names.
  bool agnostic_nms = false;          ///< Let boxes of different classes suppress each other.
  std::vector<int> classes;           ///< Keep only these; empty keeps all.
  std::optional<int> max_boxes = {};  ///< Keep this many of the best, or all for 0. Replaces ModelInfo::max_boxes.
  bool masks = true;                  ///< Turning it off saves the time of a segmentation model's masks.
  /// By class id. Each replaces `threshold` for its class, and may be above or below it.
  std::map<int, float> class_thresholds = {};
  /// Polygons, in fractions of the picture. A box whose centre is in one is dropped, before `max_boxes` counts it.
  std::vector<std::vector<Point>> ignore_zones = {};

  /// The threshold and NMS limit of whichever model runs.
  static DetectOptions of_model() { return {kModelDefault, kModelDefault}; }
};

struct BatchResult {
  std::vector<std::vector<Detection>> images;  ///< In the order of submission.
  StageTimes times;
};

struct ForwardResult {
  std::vector<std::vector<Tensor>> images;  ///< For each input, the tensors of ModelOptions::output_layers.
  StageTimes times;
};

/// The working memory for running a model. It belongs to one thread at a time; open one for each. Methods throw Error.
class Context {
 public:
  /// This many batches may be submitted before the first is waited for.
  static constexpr int kMaxInFlight = 2;

  /// `batch` is the most images that one call may carry.
  explicit Context(const Model& model, int batch = 1);
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  std::vector<Detection> detect(const ImageView& image, const DetectOptions& options = DetectOptions::of_model());

  /// Starts a batch, so that a GPU works while the caller does. Keep the pixels as they are until its `wait` returns.
  void submit(const std::vector<ImageView>& images, const DetectOptions& options = DetectOptions::of_model());
  /// The result of the oldest batch. That batch is over even if this throws.
  BatchResult wait();

  /// Runs `count` channel-major inputs that lie end to end. The result is valid until the next call.
  const ForwardResult& forward(const float* inputs, int count = 1);
  /// The same, after the resize that `detect` does.
  const ForwardResult& forward(const ImageView& image);

  /// Times each step on a full batch: the median of `runs` passes.
  std::vector<StepProfile> profile(int runs);
  /// For each of those steps, the time that its arithmetic needs at the CPU's measured peak. Empty on other devices.
  std::vector<double> floors_ms() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace detector
