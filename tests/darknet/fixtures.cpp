#include "darknet/fixtures.h"

#include "base/text.h"
#include "darknet/lowering.h"

namespace detector::darknet {
namespace {

class ZeroWeights : public Weights {
 public:
  LazyFloats take(int /*layer*/, Role /*role*/, std::size_t count, std::size_t /*fan_in*/) override {
    taken += count;
    return {count, [](std::size_t /*first*/, std::size_t size) { return Floats(std::vector<float>(size)); }};
  }

  std::uint64_t taken = 0;
};

}  // namespace

std::string net(int channels, int height, int width) {
  return concat("[net]\nchannels=", channels, "\nheight=", height, "\nwidth=", width, "\n");
}

Outline outline_of(const std::string& cfg, Log& log) {
  return outline_network(cfg, "test.cfg", {0, 0, false, log.sink()});
}

std::string weights_bytes(const std::vector<float>& values) {
  const std::int32_t header[] = {0, 2, 5, 0, 0};
  std::string bytes(reinterpret_cast<const char*>(header), sizeof header);
  for (const float& value : values) bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  return bytes;
}

Network load(const std::string& cfg, const std::string& weights, const LoadOptions& options) {
  const test::TempFolder folder;
  return load_network(folder.write("test.cfg", cfg), folder.write("test.weights", weights), options);
}

std::string structure_of(const Network& network) {
  std::string text =
      concat("letterbox ", network.preprocessing.fit == Fit::centre, " nms ",
             static_cast<int>(network.postprocessing.nms_kind), " ", network.postprocessing.nms_beta, "\n");
  for (const Node& node : network.graph.nodes) {
    text += concat(node.layer, ": ", describe(node.op), " -> ", describe(node.shape));
    if (const auto* slice = std::get_if<Slice>(&node.op)) text += concat(" at ", slice->first);
    if (const auto* conv = std::get_if<Conv>(&node.op)) text += concat(" border ", conv->window.x.before);
    if (const auto* pool = std::get_if<Pool>(&node.op)) text += concat(" border ", pool->window.x.before);
    for (const NodeId input : node.inputs) text += concat(" #", input);
    text += "\n";
  }
  for (const NodeId output : network.layers) text += concat("layer #", output, "\n");
  for (const auto& [input, layer, formula, anchors] : network.graph.heads) {
    text += concat("head ", layer, " #", input, " kind ", static_cast<int>(formula.kind), " classes ", formula.classes,
                   " scale ", formula.scale_xy, " new_coords ", formula.new_coords);
    for (const Anchor& anchor : anchors) text += concat(" ", anchor.w, "x", anchor.h);
    text += "\n";
  }
  return text;
}

Network lower_checked(const Outline& outline) {
  ZeroWeights weights;
  Network network{
      Graph(outline.input), {}, darknet_preprocessing(outline.letterbox), {outline.nms_kind, outline.nms_beta}, {},
      outline.batch};
  Lowering lowering(network, weights);
  for (const Layer& layer : outline.layers) {
    weights.taken = 0;
    const NodeId output = layer.lower(lowering);
    EXPECT_EQ(weights.taken, layer.floats) << "layer " << network.layers.size();
    EXPECT_TRUE(network.graph.shape(output) == layer.shape) << "layer " << network.layers.size();
    network.layers.push_back(output);
  }
  return network;
}

}  // namespace detector::darknet
