// A network, loaded and compiled for one device.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "detector/error.h"
#include "detector/types.h"

namespace detector {

/// Without `cfg` and `weights` it stands for the built-in model.
struct ModelFiles {
  std::string cfg;
  std::string weights;
  std::string names;  ///< A .names or .data file. Without one the classes are called "0", "1" and so on.
};

struct ModelOptions {
  std::string device = "auto";  ///< "auto", "cpu", "cuda[:N]", "opencl[:N]" or "reference".
  Precision precision = Precision::automatic;
  int threads = 0;  ///< For each context on the CPU; 0 takes all that the process may use.
  std::string isa;  ///< The CPU's instruction set; empty takes the best.
  int width = 0;    ///< With `height`, replaces the input size of the .cfg.
  int height = 0;
  bool letterbox = false;  ///< Keep the aspect ratio even if the .cfg does not ask for it.
  bool allow_extra_weights = false;
  int workspace_mb = 64;  ///< The most scratch memory for a convolution; on the CPU, for each thread.
  /// The layers whose tensors Context::forward returns; -1 is the last. Empty means the input of each head.
  std::vector<int> output_layers;
  LogSink log;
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
  Precision precision = Precision::fp32;  ///< The one in use; never `automatic`.
  std::string precision_report;           ///< "FP16, 75 of 75 convolutions on tensor cores, 2.4× FP32"
  int threads = 0;                        ///< 0 on a GPU.
};

struct LoadedModel;

/// Immutable, so any number of threads may share one. Copies are cheap and share the weights.
class Model {
 public:
  /// Throws Error.
  explicit Model(const ModelFiles& files = {}, const ModelOptions& options = {});
  explicit Model(std::shared_ptr<const LoadedModel> loaded);  ///< For the library's own use.

  /// If the CPU takes over from a GPU that failed, later calls name it. A reference stays valid, and does not change.
  const ModelInfo& info() const;

 private:
  friend class Context;
  std::shared_ptr<const LoadedModel> loaded_;
};

}  // namespace detector
