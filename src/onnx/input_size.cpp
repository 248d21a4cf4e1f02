#include "onnx/input_size.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/text.h"
#include "detector/error.h"
#include "passes/optimize.h"

namespace detector::onnx {
namespace {

int rounded_up(int value, int step) { return (value + step - 1) / step * step; }

}  // namespace

int largest_stride(const Graph& graph) {
  int largest = 1;
  for (const Head& head : graph.heads) {
    const int grid = graph.shape(head.input).w;
    const int stride =
        is_anchor_free(head.formula) ? static_cast<int>(head.anchors[0].w) : (graph.input_shape().w + grid - 1) / grid;
    largest = std::max(largest, stride);
  }
  return largest;
}

Shape tightest_input(const Shape& input, int step, int picture_width, int picture_height) {
  const Placement placement = place_picture(picture_width, picture_height, input, {Fit::centre, Resampling::centres});
  return {input.c, rounded_up(placement.height, step), rounded_up(placement.width, step)};
}

void resize_network(Network& network, int width, int height, const std::vector<NodeId>& wanted,
                    const std::string& path) {
  const Graph& before = network.graph;
  const Shape native = before.input_shape();
  if (native.w == width && native.h == height) return;
  const int step = largest_stride(before);
  if (width % step != 0 || height % step != 0) {
    throw Error({path}, concat("the size ", width, "x", height, " is not a multiple of the network's stride, ", step),
                concat("use ", rounded_up(width, step), "x", rounded_up(height, step)));
  }
  const std::vector<bool> needed = needed_nodes(before, wanted);
  Graph after({native.c, height, width});
  for (NodeId id = 1; id <= before.last(); ++id) {
    // A node that nothing needs keeps its place, so that no other is renumbered.
    Node node = needed[id] ? before.nodes[id] : Node{Activate{}, {0}};
    if (auto* pool = std::get_if<Pool>(&node.op); pool != nullptr && node.shape.pixels() == 1) {
      const Shape& old_input = before.shape(node.inputs[0]);
      const Shape& input = after.shape(node.inputs[0]);
      if (pool->window == Window{{old_input.h}, {old_input.w}}) pool->window = {{input.h}, {input.w}};
    }
    try {
      after.add(std::move(node.op), node.inputs, node.layer);
    } catch (const std::invalid_argument& misfit) {
      throw Error({path}, concat("at ", width, "x", height, ", node ", node.layer, " fails: ", misfit.what()),
                  concat("run it at ", native.w, "x", native.h, ", or export it at the size that you want"));
    }
  }
  after.heads = before.heads;
  after.prototypes = before.prototypes;
  network.graph = std::move(after);
  network.postprocessing.grid_shifts.clear();
  std::replace_if(
      network.layers.begin(), network.layers.end(), [&needed](NodeId id) { return id > 0 && !needed[id]; }, kNoNode);
}

}  // namespace detector::onnx
