#include "detector/model.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "darknet/names.h"
#include "engine/catalog.h"
#include "engine/devices.h"
#include "engine/loaded_model.h"
#include "engine/precision.h"
#include "passes/optimize.h"

namespace detector {

std::vector<NodeId> chosen_outputs(const darknet::Network& network, const std::vector<int>& layers,
                                   const std::string& cfg) {
  const int count = static_cast<int>(network.layers.size());
  std::vector<NodeId> outputs;
  for (const int layer : layers) {
    if (layer < -count || layer >= count) {
      throw Error({cfg}, concat("there is no layer ", layer), concat("choose from 0 to ", count - 1));
    }
    outputs.push_back(network.layers[layer < 0 ? count + layer : layer]);
  }
  if (!outputs.empty()) return outputs;
  for (const Head& head : network.graph.heads) outputs.push_back(head.input);
  if (outputs.empty()) outputs.push_back(network.layers.empty() ? network.graph.last() : network.layers.back());
  return outputs;
}

ModelInfo describe_network(const darknet::Network& network, const ModelFiles& files, const ModelOptions& options) {
  ModelInfo info;
  info.input = network.graph.input_shape();
  info.layers = static_cast<int>(network.layers.size());
  info.classes = network.graph.classes();
  for (const Head& head : network.graph.heads) info.heads.push_back({head.layer, head.formula.kind});
  if (info.classes > 0) info.names = darknet::class_names(files.names, info.classes, options.log);
  info.letterbox = network.letterbox || options.letterbox;
  info.nms_kind = network.nms_kind;
  info.nms_beta = network.nms_beta;
  return info;
}

darknet::LoadOptions load_options(const ModelOptions& options) {
  return {options.width, options.height, options.allow_extra_weights, options.log};
}

std::shared_ptr<const LoadedModel> load_model(darknet::Network network, const ModelFiles& files,
                                              const ModelOptions& options) {
  auto model = std::make_shared<LoadedModel>();
  model->info = describe_network(network, files, options);
  model->files = files;
  model->log = options.log;
  model->cfg_batch = network.batch;
  network.graph.outputs = chosen_outputs(network, options.output_layers, files.cfg);
  const Graph graph = optimize(std::move(network.graph));
  model->decoders = head_decoders(graph);
  model->info.flop = graph.flop();
  for (const NodeId output : graph.outputs) model->output_values += graph.shape(output).size();

  with_device(options, [&](const Device& device) {
    CompiledModel compiled = compile_model(device, graph, options);
    model->plan = std::move(compiled.plan);
    model->fp32_plan = std::move(compiled.fp32_plan);
    model->info.device = device.info();
    model->info.precision = compiled.precision;
    model->info.precision_report = compiled.report;
    model->info.threads = model->plan->threads();
    if (device.has_fp16()) inform(options.log, concat(model->info.device.name, ": ", compiled.report));
  });
  return model;
}

Model::Model(const ModelFiles& files, const ModelOptions& options) {
  const bool built_in = files.cfg.empty() && files.weights.empty();
  const ModelFiles used = built_in ? named_model(kBuiltInModel, files.names, options.log) : files;
  loaded_ = load_model(darknet::load_network(used.cfg, used.weights, load_options(options)), used, options);
}

Model::Model(std::shared_ptr<const LoadedModel> loaded) : loaded_(std::move(loaded)) {}

const ModelInfo& Model::info() const { return loaded_->info; }

}  // namespace detector
