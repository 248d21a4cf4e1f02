// The formulas of graph/head.h, for all boxes at once.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "onnx/document.h"

namespace detector::onnx {

/// Adds the outputs "boxes", 1 × N × 4, and "scores", 1 × N × classes, in the order of Candidate::index. `values` holds
/// the tensor of each node, and the graph has a head.
void output_boxes(Document& to, const Graph& graph, const std::vector<Value>& values);

}  // namespace detector::onnx
