#include "detector/model.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "engine/catalog.h"
#include "engine/choice.h"
#include "engine/devices.h"
#include "engine/graph_source.h"
#include "engine/loaded_model.h"
#include "engine/precision.h"
#include "engine/readers.h"
#include "engine/standby.h"
#include "passes/optimize.h"

namespace detector {
namespace {

void describe_device(ModelInfo& info, const DeviceInfo& device, const CompiledModel& compiled) {
  info.device = device;
  info.precision = compiled.precision;
  info.precision_report = compiled.report;
  info.half_is_faster = compiled.plan->gains_from_half();
  info.threads = compiled.plan->threads();
}

Preprocessing chosen_preprocessing(const Network& network, const ModelOptions& options) {
  Preprocessing chosen = network.preprocessing;
  if (options.letterbox && chosen.fit == Fit::stretch) chosen.fit = Fit::centre;
  chosen.fit = options.fit.value_or(chosen.fit);
  chosen.bgr = options.bgr.value_or(chosen.bgr);
  if (const std::optional<float> range = options.pixel_range) {
    if (!(*range >= 1e-3F && *range <= 1e4F))
      throw Error(concat("the pixel range is ", *range), "give the value of white, such as 1 or 255");
    chosen.divisor = 255 / *range;
  }
  return chosen;
}

/// What the file does not state, and its user would have to know.
std::string describe_assumptions(const Network& network, const ModelInfo& info, const ModelFiles& files) {
  const char* names = !files.names.empty() || (!network.names.empty() && !network.assumed_names) ? ""
                      : network.assumed_names ? " (taken to be COCO's)"
                                              : " without names";
  const char* fit = info.fit == Fit::stretch  ? "stretched"
                    : info.fit == Fit::centre ? "padded around"
                                              : "padded right and below";
  const char* colours = info.input.c < 3 ? "grey" : info.bgr ? "BGR" : "RGB";
  return concat(network.family, " model, ", name_of(info.task), ", ", info.classes,
                info.classes == 1 ? " class" : " classes", names, ", ", info.input.w, "x", info.input.h, " ", fit, ", ",
                colours, " from 0 to ", info.pixel_range, "; by default threshold ", info.threshold, ", ",
                info.nms_free ? "no NMS" : concat("NMS ", info.nms, info.agnostic_nms ? " across classes" : ""),
                network.quantized ? "; it is quantised, and runs in floating point" : "");
}

void put_cpu_on_standby(LoadedModel& model, std::function<Graph()> graph, const Choice& choice, ModelOptions options) {
  options.log = nullptr;
  auto prepare = [graph = std::move(graph), remember = choice.remember_fault, options,
                  info = model.info](const Error& failure) {
    if (dynamic_cast<const DeviceError*>(&failure) != nullptr) remember(failure);
    const std::unique_ptr<Device> cpu = open_device("cpu", Precision::fp32, options.kernels);
    const CompiledModel compiled = compile_for_cpu(*cpu, graph(), options);
    Standby::Successor successor{compiled.plan, info};
    describe_device(successor.info, cpu->info(), compiled);
    return successor;
  };
  model.standby = std::make_shared<Standby>(std::move(prepare), model.log);
  model.plan = with_standby(model.plan, model.standby);
  if (model.fp32_plan) model.fp32_plan = with_standby(model.fp32_plan, model.standby);
}

}  // namespace

const ModelInfo& LoadedModel::current_info() const {
  const Standby::Successor* successor = standby ? standby->successor() : nullptr;
  return successor != nullptr ? successor->info : info;
}

std::vector<NodeId> chosen_outputs(const Network& network, const std::vector<int>& layers, const std::string& cfg) {
  const int count = static_cast<int>(network.layers.size());
  std::vector<NodeId> outputs;
  for (const int layer : layers) {
    if (layer < -count || layer >= count) {
      throw Error({cfg}, concat("there is no layer ", layer), concat("choose from 0 to ", count - 1));
    }
    const auto chosen = network.layers.begin() + (layer < 0 ? count + layer : layer);
    if (*chosen == kNoNode) {
      const auto next = std::find_if(chosen, network.layers.end(), [](NodeId id) { return id != kNoNode; });
      throw Error({cfg}, concat("layer ", layer, " gives no feature map"),
                  next == network.layers.end() ? "choose an earlier one"
                                               : concat("the next that does is ", next - network.layers.begin()));
    }
    outputs.push_back(*chosen);
  }
  if (!outputs.empty()) return outputs;
  for (const Head& head : network.graph.heads) outputs.push_back(head.input);
  if (outputs.empty()) outputs.push_back(network.layers.empty() ? network.graph.last() : network.layers.back());
  return outputs;
}

ModelInfo describe_network(const Network& network, const ModelFiles& files, const ModelOptions& options) {
  ModelInfo info;
  info.input = network.graph.input_shape();
  info.layers = static_cast<int>(network.layers.size());
  info.classes = network.graph.classes();
  for (const Head& head : network.graph.heads) info.heads.push_back({head.layer, head.formula.kind});
  if (info.classes > 0) {
    info.names = class_names(network, files, options.log);
    const HeadFormula& formula = network.graph.heads.front().formula;
    info.task = formula.task;
    info.keypoints = formula.task == Task::pose ? formula.extras / formula.keypoint_values : 0;
    info.keypoint_scores = info.keypoints > 0 && formula.keypoint_values == 3;
  }
  const Preprocessing before = chosen_preprocessing(network, options);
  info.fit = before.fit;
  info.letterbox = before.fit != Fit::stretch;
  info.bgr = before.bgr;
  info.pixel_range = 255 / before.divisor;
  info.size_step = network.size_step;
  const Postprocessing& after = network.postprocessing;
  info.nms_kind = after.nms_kind;
  info.nms_beta = after.nms_beta;
  info.threshold = after.threshold;
  info.nms = after.nms;
  info.agnostic_nms = after.agnostic_nms;
  info.nms_free = after.nms_free;
  info.max_boxes = after.max_boxes;
  info.side_files = network.side_files;
  return info;
}

std::shared_ptr<const LoadedModel> load_model(Network network, const ModelFiles& files, const ModelOptions& options,
                                              const DeviceChooser& choose) {
  auto model = std::make_shared<LoadedModel>();
  model->info = describe_network(network, files, options);
  if (!network.family.empty() && model->info.classes > 0) {
    inform(options.log, format_message({files.cfg}, describe_assumptions(network, model->info, files), ""));
  }
  model->files = files;
  model->log = options.log;
  model->preprocessing = chosen_preprocessing(network, options);
  model->postprocessing = network.postprocessing;
  model->file_batch = network.batch;
  const std::vector<NodeId> outputs = chosen_outputs(network, options.output_layers, files.cfg);
  network.graph.outputs = outputs;
  const Graph graph = optimize(std::move(network.graph));
  model->decoders = head_decoders(graph);
  model->info.flop = graph.flop();
  for (const NodeId output : graph.outputs) model->output_values += graph.shape(output).size();

  const Choice choice = choose(graph, options);
  note_ignored_kernels(choice.device, options);
  model->plan = choice.compiled.plan;
  model->fp32_plan = choice.compiled.fp32_plan;
  describe_device(model->info, choice.device, choice.compiled);
  if (choice.remember_fault) {
    put_cpu_on_standby(*model, graph_source(graph, choice.graph_fingerprint, files, options, outputs), choice, options);
  }
  return model;
}

std::shared_ptr<const LoadedModel> load_model(Network network, const ModelFiles& files, const ModelOptions& options) {
  return load_model(std::move(network), files, options, choose_device);
}

Model::Model(const ModelFiles& files, const ModelOptions& options) {
  const ModelFiles used = given_or_built_in(files, options.log);
  loaded_ = load_model(read_network(used, options), used, options);
}

Model::Model(std::shared_ptr<const LoadedModel> loaded) : loaded_(std::move(loaded)) {}

const ModelInfo& Model::info() const { return loaded_->current_info(); }

std::shared_ptr<std::uint8_t> Model::allocate_pixels(std::size_t bytes) const {
  if (std::shared_ptr<std::uint8_t> pinned = loaded_->plan->allocate_pixels(bytes)) return pinned;
  return {new std::uint8_t[bytes], std::default_delete<std::uint8_t[]>()};
}

}  // namespace detector
