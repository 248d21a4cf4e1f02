// Plain values that go into the engine and come out of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "detector/mask.h"
#include "detector/point.h"

namespace detector {

enum class PixelFormat { grey, rgb, bgr, rgba, bgra };

/// Interleaved 8-bit pixels that the caller owns. Only a network of 2 or 4 channels sees alpha, and takes pixels
/// without it as opaque.
struct ImageView {
  const std::uint8_t* pixels = nullptr;
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::rgb;
  std::size_t row_bytes = 0;  ///< From one row to the next; 0 means that the rows are packed.
};

struct Shape {
  int c = 0;
  int h = 0;
  int w = 0;

  std::size_t pixels() const { return static_cast<std::size_t>(h) * static_cast<std::size_t>(w); }
  std::size_t size() const { return static_cast<std::size_t>(c) * pixels(); }
  bool operator==(const Shape& other) const { return c == other.c && h == other.h && w == other.w; }
  bool operator!=(const Shape& other) const { return !(*this == other); }
};

/// Channel-major, as in Darknet: values[(c * h + y) * w + x].
struct Tensor {
  Shape shape;
  std::vector<float> values;
};

/// Centre and size as fractions of the image. It may reach outside the image.
struct Box {
  float x = 0;
  float y = 0;
  float w = 0;
  float h = 0;
};

struct ClassScore {
  int class_id = 0;
  float confidence = 0;
};

/// In fractions of the picture.
struct Keypoint {
  float x = 0;
  float y = 0;
  float score = 1;  ///< How likely the point is to be visible; 1 if the model does not say.
};

struct Detection {
  Box box;                               ///< Of a rotated box, the upright one around it.
  float objectness = 0;                  ///< The best class's score, if the model predicts no objectness.
  int class_id = 0;                      ///< The best of `scores`.
  float confidence = 0;                  ///< Its score.
  std::vector<ClassScore> scores;        ///< Every class that the box kept, by ascending id; never empty.
  std::vector<Keypoint> keypoints = {};  ///< Task::pose only.
  std::vector<Point> corners = {};       ///< Task::obb only: four, in order around the box.
  Mask mask = {};                        ///< Task::segment only.
};

/// What a model finds beside boxes: nothing, masks, keypoints, or the boxes' rotation.
enum class Task { detect, segment, pose, obb };

/// How a picture fills the network's input: stretched, or with its aspect ratio kept, in the centre or the corner.
enum class Fit { stretch, centre, top_left };

/// `half` is 16-bit arithmetic in the fastest form that the device has: `fp16` on a GPU, and a mix of 16-bit integers,
/// FP16 and FP32 on the CPU. `fp16` needs a GPU, and `automatic` is `fp32` on the CPU.
enum class Precision { automatic, fp32, fp16, half };

/// What computes FP16 convolutions on CUDA: cuDNN or cuBLAS; our tensor-core kernels; or, for each layer, the fastest
/// of those that agrees with the library. `automatic` stands for `library`. Other devices ignore it.
enum class KernelChoice { automatic, library, own, fastest };

/// What counts as overlap in non-maximum suppression. The names are those of `nms_kind` in a .cfg.
enum class NmsKind { iou, greedy, diou };

/// The first three are Darknet's. `yolov5` has anchors too, and `distances` gives a box's edges, as from YOLOv6 on.
enum class HeadKind { yolo, gaussian_yolo, region, yolov5, yolox, distances };

/// Milliseconds that one batch spent in each stage.
struct StageTimes {
  double prepare_ms = 0;  ///< Upload and resize.
  double network_ms = 0;
  double decode_ms = 0;  ///< Box decoding, download and NMS.
};

/// The cost of one step of a compiled network. A step may cover several fused layers.
struct StepProfile {
  int layer = 0;  ///< The number of the step's first layer in the .cfg, or of its node in ONNX; -1 for the input.
  std::string operation;
  std::string kernel;  ///< The algorithm; on a GPU also the math type.
  Shape output;
  double flop = 0;  ///< Of the direct algorithm, for the whole batch.
  std::size_t workspace_bytes = 0;
  double ms = 0;
};

struct DeviceInfo {
  std::string id;    ///< As ModelOptions::device takes it: "cpu", "cuda:0".
  std::string name;  ///< "NVIDIA V100"
  std::string details;
  bool usable = true;      ///< If not, `details` says why.
  bool simulated = false;  ///< A test double, whose times mean nothing.
};

}  // namespace detector
