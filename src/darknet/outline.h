// A .cfg that has been read and checked. All sizes are known, and nothing large has been allocated yet.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "darknet/network.h"

namespace detector::darknet {

class Lowering;

/// What later layers need to know of a convolution.
struct ConvFacts {
  int channels = 0;  ///< Of its input.
  int filters = 0;
  int size = 0;
  int groups = 0;
  int filters_line = 0;
};

struct Layer {
  Shape shape;
  /// Adds the layer's nodes, takes exactly `floats` weights, and returns the node of its output.
  std::function<NodeId(Lowering&)> lower;
  std::uint64_t floats = 0;
  std::optional<ConvFacts> conv;
};

struct Outline {
  std::string path;
  Shape input;
  std::vector<Layer> layers;
  std::uint64_t floats = 0;            ///< In the .weights file.
  std::uint64_t floats_per_class = 0;  ///< How many of those a further class would add.
  std::uint64_t derived_floats = 0;    ///< A bound on what lowering allocates beside the weights.
  int classes = 0;
  bool letterbox = false;
  NmsKind nms_kind = NmsKind::iou;
  float nms_beta = 0.6F;
  int batch = 1;
};

/// `text` is decoded; `path` names it in messages.
Outline outline_network(std::string_view text, const std::string& path, const LoadOptions& options);

}  // namespace detector::darknet
