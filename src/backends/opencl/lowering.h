// From a node of the graph to kernels.
#pragma once

#include <vector>

#include "backends/opencl/layout.h"
#include "backends/opencl/weights.h"

namespace detector::opencl {

/// A step with the Layout::buffers that it works on; -1 is none.
struct BoundStep : Step {
  int out = -1;
  int in = -1;
  int other = -1;
  int third = -1;
};

struct Lowered {
  BoundStep step;
  Bytes constants;
};

/// None for a route whose channels are in place already. The input's step takes the request as its constants.
/// Convolutions get the direct kernel, or the depthwise one.
std::vector<Lowered> lower(const Graph& graph, const Layout& layout, NodeId id, bool half);

/// Takes the place of the input's step when the request has pictures, which are its constants.
BoundStep resize_step(const Graph& graph, const Layout& layout);

/// Appends the head's candidates to a list. Arguments::number is left for the threshold.
Lowered decode_step(const HeadDecoder& decoder, const RecordFormat& format, const Layout& layout);

/// Writes the node's values to a buffer of channel-major floats.
BoundStep export_step(const Graph& graph, const Layout& layout, NodeId id);

/// "layer 3", or "the input".
std::string describe_layer(int layer);

}  // namespace detector::opencl
