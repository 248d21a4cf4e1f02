#include "cli/setup.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "base/text.h"
#include "cli/flags.h"
#include "darknet/numbers.h"
#include "darknet/text_file.h"
#include "engine/model_defaults.h"
#include "engine/readers.h"
#include "graph/resize.h"

namespace detector::cli {
namespace {

// An exact name comes first, then a name in another letter case, then a number. Classes may share a name.
std::vector<int> classes_called(const std::string& word, const std::vector<std::string>& names) {
  std::vector<int> exact;
  std::vector<int> alike;
  for (std::size_t id = 0; id < names.size(); ++id) {
    const std::string_view name = darknet::trim(names[id]);
    if (name == word) exact.push_back(static_cast<int>(id));
    if (lower_case(name) == lower_case(word)) alike.push_back(static_cast<int>(id));
  }
  if (!alike.empty()) return exact.empty() ? alike : exact;
  const darknet::Number number = darknet::leading_integer(word);
  const bool numeric = number.length == word.size();
  if (numeric && number.value >= 0 && number.value < static_cast<double>(names.size())) {
    return {static_cast<int>(number.value)};
  }
  const std::string choices = concat("give one of the model's class names, or a number from 0 to ", names.size() - 1);
  throw UsageError("-classes: the model has no class " + darknet::quote(word),
                   numeric ? choices : suggest(word, names, choices));
}

}  // namespace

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
  for (const std::string& word : arguments.classes) {
    for (const int id : classes_called(word, model.names)) options.classes.push_back(id);
  }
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
