#include "detector/export.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "detector/context.h"
#include "engine/catalog.h"
#include "engine/loaded_model.h"
#include "engine/readers.h"
#include "onnx/translate.h"
#include "passes/optimize.h"

namespace detector {
namespace {

/// Chooses the graph's outputs, and returns their names.
std::vector<std::string> name_outputs(Network& network, std::vector<int> layers, const std::string& cfg, bool decode) {
  if (layers.empty() && decode) return {};
  if (layers.empty() && network.graph.heads.empty()) layers = {-1};
  const std::vector<NodeId> nodes = chosen_outputs(network, layers, cfg);
  const auto count = static_cast<int>(network.layers.size());
  std::vector<std::string> names;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::string name = layers.empty() ? concat("head_", i) : concat("layer_", (layers[i] + count) % count);
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    names.push_back(name);
    network.graph.outputs.push_back(nodes[i]);
  }
  return names;
}

void add_metadata(onnx::Document& document, const ModelInfo& info) {
  document.metadata("letterbox", info.letterbox ? "true" : "false");
  if (info.heads.empty()) return;
  std::string names;
  for (const std::string& name : info.names) names += name + "\n";
  names.pop_back();
  document.metadata("names", names);
  const NmsKind kind = info.nms_kind;
  document.metadata("nms_kind", kind == NmsKind::greedy ? "greedy" : kind == NmsKind::diou ? "diou" : "iou");
  document.metadata("nms_beta", concat(info.nms_beta));
  document.metadata("nms_threshold", concat(DetectOptions().nms));
}

}  // namespace

void export_onnx(const std::string& path, const ModelFiles& files, const ModelOptions& options, ExportOutputs outputs) {
  const ModelFiles used = given_or_built_in(files, options.log);
  Network network = read_network(used, options);
  if (is_onnx(used))
    throw Error({used.cfg}, "the model is ONNX already", "export takes a .cfg file and a .weights file");
  const ModelInfo info = describe_network(network, used, options);
  const bool decode = outputs == ExportOutputs::boxes && !info.heads.empty();
  const std::vector<std::string> names = name_outputs(network, options.output_layers, used.cfg, decode);
  if (!decode) network.graph.heads.clear();  // So that the layers which only they need are left out.

  onnx::Document document = onnx::translate(optimize(std::move(network.graph)), names, decode);
  add_metadata(document, info);
  document.write(path);
  inform(options.log, format_message({path}, document.signature(), ""));
  const std::string extension = lower_case(std::filesystem::path(path).extension().native());
  if (!extension.empty() && extension != ".onnx") {
    warn(options.log, {path}, "the file is ONNX, although its name ends in " + extension,
         "name it .onnx, and convert it with the other format's own tool, such as trtexec for TensorRT");
  }
}

}  // namespace detector
