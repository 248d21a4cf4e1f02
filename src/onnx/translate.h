// A graph as an ONNX model, for one image at a time.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "onnx/document.h"

namespace detector::onnx {

/// The input is called "input". With `decode`, the first outputs are "boxes" and "scores"; Graph::outputs follow under
/// `output_names`.
Document translate(const Graph& graph, const std::vector<std::string>& output_names, bool decode);

}  // namespace detector::onnx
