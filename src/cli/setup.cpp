#include "cli/setup.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "base/text.h"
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
  DetectOptions options = with_model_defaults(arguments.detect, model);
  io::set_thresholds(options, arguments.thresh, model.names, "-thresh");
  io::set_classes(options, arguments.classes, model.names, "-classes");
  return options;
}

std::optional<TileOptions> tile_options(const Arguments& arguments) {
  if (!arguments.tile) return std::nullopt;
  TileOptions tiling;
  tiling.size = arguments.tile_size;
  tiling.overlap = arguments.tile_overlap.value_or(tiling.overlap);
  return tiling;
}

std::vector<CountLine> count_lines(const Arguments& arguments) {
  std::vector<CountLine> lines;
  for (const std::vector<float>& xy : arguments.count_lines) lines.push_back({{xy[0], xy[1]}, {xy[2], xy[3]}});
  return lines;
}

std::vector<CountZone> count_zones(const Arguments& arguments) {
  std::vector<CountZone> zones;
  for (const std::vector<float>& xy : arguments.count_zones) {
    std::vector<Point>& corners = zones.emplace_back().corners;
    for (std::size_t at = 0; at < xy.size(); at += 2) corners.push_back({xy[at], xy[at + 1]});
  }
  return zones;
}

Counter counter_of(const Arguments& arguments) { return Counter(count_lines(arguments), count_zones(arguments)); }

io::OutputGuard guard_inputs(const Arguments& arguments, const io::Dataset& dataset) {
  io::OutputGuard guard;
  io::protect_model_files(arguments.files, guard);
  if (arguments.match_classes) io::protect_model_files({"", "", arguments.data}, guard);
  io::protect_dataset(dataset, guard);
  for (const std::string& path : arguments.inputs) guard.protect(path);
  if (!arguments.ports.api_key_file.empty()) guard.protect(arguments.ports.api_key_file);
  guard.protect("/dev/stdin");
  return guard;
}

io::OutputGuard guard_inputs(const Arguments& arguments, const Model& model, const io::Dataset& dataset) {
  io::OutputGuard guard = guard_inputs(arguments, dataset);
  for (const std::string& path : model.info().side_files) guard.protect(path);
  return guard;
}

}  // namespace detector::cli
