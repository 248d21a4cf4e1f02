// Finding out how a file decodes its boxes, so that the back ends can do it, and only for boxes above the threshold.
#pragma once

#include <optional>

#include "graph/network.h"
#include "onnx/lowering/body.h"

namespace detector::onnx {

struct HeadHints {
  bool own_export = false;
  bool quantized = false;
  int classes = 0;          ///< If the file names them.
  bool boxes_only = false;  ///< Leaves out any masks or keypoints.
};

/// What the file does after decoding, as far as its graph shows.
struct Selection {
  bool with_objectness = false;  ///< Its rows have a column for that.
  bool top_k = false;            ///< It lists the best boxes.
  bool nms = false;              ///< It suppresses overlapping boxes.
  bool agnostic = false;
  std::optional<float> threshold;
  std::optional<float> overlap;
  int most_boxes = 0;  ///< 0 if it sets no limit.
  std::vector<GridShift> grid_shifts;
};

/// Adds the heads and any prototypes to the graph, if some formula gives what the file's own decoding gives. Throws
/// Error.
std::optional<Selection> add_heads(Folding& folding, Body& body, const HeadHints& hints);

}  // namespace detector::onnx
