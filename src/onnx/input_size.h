// Running a network at another size than the one that its file was read at.
#pragma once

#include <string>
#include <vector>

#include "graph/network.h"

namespace detector::onnx {

/// The largest stride of any head, which each side of the input must be a multiple of. 1 without heads.
int largest_stride(const Graph& graph);

/// The least multiples of `step` that hold such a picture, once it is scaled to fit `input`.
Shape tightest_input(const Shape& input, int step, int picture_width, int picture_height);

/// Gives the network that input. Only the layers that its heads or the `wanted` nodes need remain. Throws Error, which
/// names `path`.
void resize_network(Network& network, int width, int height, const std::vector<NodeId>& wanted,
                    const std::string& path);

}  // namespace detector::onnx
