#include "engine/readers.h"

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "darknet/names.h"
#include "engine/other_formats.h"
#include "onnx/network.h"

namespace detector {
namespace {

std::string extension_of(const std::string& path) {
  return lower_case(std::filesystem::path(path).extension().native());
}

}  // namespace

void refuse_other_formats(const std::string& path) {
  const OtherFormat* format = other_format(path);
  if (format == nullptr) return;
  const bool yolox = format->extension == ".pth";
  const bool checkpoint = yolox || format->extension == ".pt";
  std::string source = checkpoint ? path : without_last_slash(path).replace_extension(".pt").native();
  if (source.find(' ') != std::string::npos) source = concat('"', source, '"');
  const std::string command = yolox ? "YOLOX's `python tools/export_onnx.py -n yolox-s -c " + source + "`"
                                    : "`yolo export model=" + source + " format=onnx`";
  throw Error({path}, format->objection,
              concat(checkpoint ? "export it" : "export the model that it came from", " to ONNX, as with ", command));
}

bool is_onnx(const ModelFiles& files) { return files.weights.empty() && extension_of(files.cfg) != ".cfg"; }

bool has_open_size(const ModelFiles& files) {
  refuse_other_formats(files.cfg);
  return !files.cfg.empty() && is_onnx(files) && onnx::has_open_size(files.cfg);
}

darknet::LoadOptions load_options(const ModelOptions& options) {
  return {options.width, options.height, options.allow_extra_weights, options.log};
}

Network read_network(const ModelFiles& files, const ModelOptions& options) {
  refuse_other_formats(files.cfg);
  if (is_onnx(files)) {
    const int picture_width = options.fit == Fit::stretch ? 0 : options.picture_width;  // There is no padding to save.
    return onnx::load_network(files.cfg, {options.width, options.height, picture_width, options.picture_height,
                                          options.task, options.output_layers, options.log});
  }
  if (extension_of(files.cfg) == ".onnx" || extension_of(files.weights) == ".onnx") {
    throw Error({extension_of(files.cfg) == ".onnx" ? files.cfg : files.weights}, "an ONNX file holds a whole model",
                "give it in the place of the .cfg, and no weights");
  }
  if (options.task.value_or(Task::detect) != Task::detect) {
    throw Error({files.cfg}, concat("its task is detect, so it cannot do ", name_of(*options.task)),
                "leave the task out");
  }
  return darknet::load_network(files.cfg, files.weights, load_options(options));
}

std::vector<std::string> class_names(const Network& network, const ModelFiles& files, const LogSink& log) {
  if (files.names.empty() && !network.names.empty()) return network.names;
  return darknet::class_names(files.names, network.graph.classes(), log);
}

}  // namespace detector
