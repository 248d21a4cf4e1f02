// The part of an ONNX graph that works on feature maps, as a Graph.
#pragma once

#include <vector>

#include "graph/network.h"
#include "onnx/lowering/folding.h"

namespace detector::onnx {

struct Body {
  Graph graph;               ///< A node's layer is the position of its operator in the file. It has no heads yet.
  std::vector<NodeId> maps;  ///< For each value of the file, its node or kNoNode.
};

struct BodyOptions {
  bool channels_last = false;  ///< The file's input is N × H × W × C.
  /// Goes on through joins and slices after the last convolutions. Other exporters decode with those.
  bool own_export = false;
  std::vector<ValueId> wanted;  ///< Further values that must become nodes.
};

/// Takes all that leads up to the last convolutions with learnt weights, and what simply scales or activates their
/// results. A last logistic is left to the heads, which need it only for the few boxes that pass. Throws Error.
Body lower_body(Folding& folding, const BodyOptions& options);

}  // namespace detector::onnx
