#include "engine/readers.h"

#include "darknet/names.h"

namespace detector {

bool is_onnx(const ModelFiles& files) { return files.weights.empty(); }

darknet::LoadOptions load_options(const ModelOptions& options) {
  return {options.width, options.height, options.allow_extra_weights, options.log};
}

Network read_network(const ModelFiles& files, const ModelOptions& options) {
  return darknet::load_network(files.cfg, files.weights, load_options(options));
}

std::vector<std::string> class_names(const Network& network, const ModelFiles& files, const LogSink& log) {
  if (files.names.empty() && !network.names.empty()) return network.names;
  return darknet::class_names(files.names, network.graph.classes(), log);
}

}  // namespace detector
