#include "cli/setup.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "base/text.h"
#include "cli/console.h"
#include "engine/model_defaults.h"
#include "engine/readers.h"
#include "graph/resize.h"

namespace detector::cli {

Model load_detector(const Arguments& arguments) { return load_detector(arguments, {1, arguments.model.threads}, {}); }

Model load_detector(const Arguments& arguments, const Workload& workload, const PictureSizeQuery& picture_size) {
  Model model = load_for_workers(arguments.files, arguments.model, workload, picture_size);
  if (model.info().heads.empty() && !is_onnx(arguments.files)) {
    throw Error({arguments.files.cfg},
                "the network has no [yolo], [Gaussian_yolo] or [region] layer, so it finds no boxes",
                "use a detector's .cfg, or dump to get a layer's output");
  }
  const int channels = model.info().input.c;
  if (channels > kMaxPictureChannels) {
    throw Error({arguments.files.cfg},
                concat("channels=", channels, ", but pictures have at most ", kMaxPictureChannels),
                "give this network tensors through the library");
  }
  return model;
}

DetectOptions detect_options(const Arguments& arguments, const ModelInfo& model) {
  return detect_options(arguments, arguments, model);
}

DetectOptions detect_options(const Arguments& arguments, const SourceArguments& source, const ModelInfo& model) {
  DetectOptions options = with_model_defaults(arguments.detect, model);
  io::set_thresholds(options, source.thresh, model.names, source.thresh_origin);
  io::set_classes(options, source.classes, model.names, source.classes_origin);
  options.ignore_zones = source.ignore_zones;
  return options;
}

std::optional<TileOptions> tile_options(const Arguments& arguments) {
  if (!arguments.tile) return std::nullopt;
  TileOptions tiling;
  tiling.size = arguments.tile_size;
  tiling.overlap = arguments.tile_overlap.value_or(tiling.overlap);
  return tiling;
}

io::Dataset open_dataset(const Arguments& arguments, io::Purpose purpose) {
  const bool names_the_model = purpose != io::Purpose::anchors && !arguments.match_classes;
  return io::open_dataset({arguments.data, arguments.inputs, arguments.split, purpose, {}, names_the_model},
                          console_callbacks());
}

io::OutputGuard guard_inputs(const Arguments& arguments, const io::Dataset& dataset) {
  io::OutputGuard guard;
  io::protect_model_files(arguments.files, guard);
  if (arguments.match_classes) io::protect_model_files({"", "", arguments.data}, guard);
  io::protect_dataset(dataset, guard);
  for (const std::string& path : arguments.inputs) guard.protect(path);
  if (!arguments.ports.api_key_file.empty()) guard.protect(arguments.ports.api_key_file);
  if (!arguments.config.empty()) guard.protect(arguments.config);
  if (!arguments.style.font.empty()) guard.protect(arguments.style.font);
  guard.protect("/dev/stdin");
  return guard;
}

io::OutputGuard guard_inputs(const Arguments& arguments, const Model& model, const io::Dataset& dataset) {
  io::OutputGuard guard = guard_inputs(arguments, dataset);
  for (const std::string& path : model.info().side_files) guard.protect(path);
  return guard;
}

}  // namespace detector::cli
