#include "darknet/network.h"

#include "base/memory.h"
#include "darknet/lowering.h"
#include "darknet/outline.h"
#include "darknet/text_file.h"
#include "darknet/weights.h"

namespace detector::darknet {
namespace {

Network lower(const Outline& outline, Weights& weights) {
  Network network{
      Graph(outline.input), {}, darknet_preprocessing(outline.letterbox), {outline.nms_kind, outline.nms_beta}, {},
      outline.batch};
  Lowering lowering(network, weights);
  for (const Layer& layer : outline.layers) {
    const NodeId output = layer.lower(lowering);
    network.layers.push_back(output);
  }
  return network;
}

}  // namespace

Network load_network(const std::string& cfg, const std::string& weights, const LoadOptions& options) {
  const Outline outline = outline_network(read_text(cfg), cfg, options);
  return lower(outline, *open_weights(weights, outline, options));
}

Network seeded_network(const std::string& cfg, std::uint64_t seed, const LoadOptions& options) {
  const Outline outline = outline_network(read_text(cfg), cfg, options);
  require_memory(static_cast<double>(outline.floats) * sizeof(float), "the weights of " + cfg);
  return lower(outline, *seeded_weights(seed));
}

}  // namespace detector::darknet
