// A network, loaded and compiled for one device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "detector/abi.h"
#include "detector/error.h"
#include "detector/types.h"

namespace detector {

/// Without `cfg` and `weights` it stands for the built-in model.
struct ModelFiles {
  std::string cfg;  ///< A .cfg file, or an ONNX file, which needs no `weights`.
  std::string weights;
  std::string names;  ///< A .names or .data file. Classes that no file names are called "0", "1" and so on.
};

struct ModelOptions {
  std::string device = "auto";  ///< "auto", "cpu", "cuda[:N]", "opencl[:N]" or "reference".
  Precision precision = Precision::automatic;
  int threads = 0;  ///< For each context on the CPU; 0 takes all that the process may use.
  std::string isa;  ///< The CPU's instruction set; empty takes the best.
  int width = 0;    ///< With `height`, replaces the input size of the model.
  int height = 0;
  bool letterbox = false;  ///< Keep the aspect ratio even if the .cfg does not ask for it.
  bool allow_extra_weights = false;
  int workspace_mb = 64;  ///< The most scratch memory for a convolution; on the CPU, for each thread.
  /// The layers whose tensors Context::forward returns; -1 is the last. Empty means the input of each head.
  std::vector<int> output_layers;
  LogSink log;

  // These replace what the model's file or its family says.
  std::optional<Task> task = {};  ///< Task::detect leaves out a model's masks or keypoints.
  std::optional<Fit> fit = {};
  std::optional<bool> bgr = {};           ///< The network takes blue first.
  std::optional<float> pixel_range = {};  ///< The network's value for white, such as 1 or 255.

  /// With `picture_height`, the size that all pictures will have, if it is known. An ONNX file that leaves its input's
  /// size open then gets the smallest input that holds them, unless `width` and `height` are given.
  int picture_width = 0;
  int picture_height = 0;

  KernelChoice kernels = KernelChoice::automatic;
};

struct HeadInfo {
  int layer = 0;
  HeadKind kind = HeadKind::yolo;
};

struct ModelInfo {
  Shape input;
  int layers = 0;
  int classes = 0;  ///< 0 if the network has no detection head.
  std::vector<HeadInfo> heads;
  std::vector<std::string> names;  ///< One for each class.
  bool letterbox = false;
  NmsKind nms_kind = NmsKind::iou;
  float nms_beta = 0;
  double flop = 0;  ///< For one image.
  DeviceInfo device;
  Precision precision = Precision::fp32;  ///< The one in use; never `automatic`, and `half` only on the CPU.
  std::string precision_report;           ///< "FP16, 75 of 75 convolutions on tensor cores, 2.4× FP32"
  int threads = 0;                        ///< 0 on a GPU.

  Task task = Task::detect;
  int keypoints = 0;             ///< For each box.
  bool keypoint_scores = false;  ///< Whether the model predicts Keypoint::score.
  Fit fit = Fit::stretch;
  bool bgr = false;
  float pixel_range = 1;
  int size_step = 0;  ///< If an ONNX file leaves the input's size open, each side may be any multiple of this.

  // What the model's own framework uses by default.
  float threshold = 0.25F;
  float nms = 0.45F;
  bool nms_free = false;      ///< The model needs no NMS, and gets none.
  int max_boxes = 0;          ///< 0 for no limit.
  bool agnostic_nms = false;  ///< Boxes of different classes suppress each other, whatever the options say.

  std::vector<std::string> side_files = {};  ///< Those that hold an ONNX file's external weights.
  bool half_is_faster = false;               ///< The model runs in FP32 on a CPU where Precision::half would be faster.
};

struct LoadedModel;

/// Immutable, so any number of threads may share one. Copies are cheap and share the weights.
class Model {
 public:
  /// Throws Error.
  DETECTOR_ABI explicit Model(const ModelFiles& files = {}, const ModelOptions& options = {});
  explicit Model(std::shared_ptr<const LoadedModel> loaded);  ///< For the library's own use.

  /// If the CPU takes over from a GPU that failed, later calls name it. A reference stays valid, and does not change.
  const ModelInfo& info() const;

  /// Memory for pictures that this model's device reads without a copy on the host: pinned memory on CUDA, and ordinary
  /// memory elsewhere or when pinning fails. It is slow to allocate, so reuse it. It may outlive the model.
  std::shared_ptr<std::uint8_t> allocate_pixels(std::size_t bytes) const;

 private:
  friend class Context;
  std::shared_ptr<const LoadedModel> loaded_;
};

}  // namespace detector
