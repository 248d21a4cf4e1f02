#include "onnx/conventions.h"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "onnx/file/literals.h"

namespace detector::onnx {
namespace {

constexpr int kUsualSide = 640;
constexpr float kGreyFill = 114;
constexpr int kUsualMostBoxes = 300;

/// As COCO spells them, which data/coco.names, being Darknet's, does not.
constexpr const char* kCocoNames =
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,"
    "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,umbrella,"
    "handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,"
    "surfboard,tennis racket,bottle,wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,"
    "broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,potted plant,bed,dining table,toilet,tv,"
    "laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,refrigerator,book,clock,vase,"
    "scissors,teddy bear,hair drier,toothbrush,";

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::string entry(const ModelFile& file, const char* key) {
  const auto found = file.metadata.find(key);
  return found == file.metadata.end() ? "" : found->second;
}

float fraction_entry(const ModelFile& file, const char* key, float otherwise) {
  std::istringstream text(entry(file, key));
  text.imbue(std::locale::classic());
  float value = 0;
  return text >> value && value >= 0 ? value : otherwise;
}

void apply_darknet(Network& network, const ModelFile& file) {
  network.family = "Darknet";
  network.preprocessing = darknet_preprocessing(entry(file, "letterbox") == "true");
  Postprocessing& after = network.postprocessing;
  const std::string kind = entry(file, "nms_kind");
  after.nms_kind = kind == "greedy" ? NmsKind::greedy : kind == "diou" ? NmsKind::diou : NmsKind::iou;
  after.nms_beta = fraction_entry(file, "nms_beta", after.nms_beta);
  after.nms = std::min(fraction_entry(file, "nms_threshold", after.nms), 1.F);
}

/// Whether the graph itself brings pixels from 0 to 255 down to 1.
bool scales_its_input(const Graph& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) {
    const auto* affine = std::get_if<Affine>(&node.op);
    const auto divides = [](float scale) { return std::abs(scale * 255 - 1) < 0.01F; };
    return affine != nullptr && node.inputs[0] == 0 && std::all_of(affine->scale.begin(), affine->scale.end(), divides);
  });
}

}  // namespace

bool is_own_export(const ModelFile& file) {
  // A quantiser or simplifier puts its own name as the producer, and keeps the metadata.
  return file.producer == "detector" || (file.metadata.count("letterbox") != 0 && file.metadata.count("nms_kind") != 0);
}

std::vector<std::string> names_in(const ModelFile& file, const LogSink& log) {
  const std::string text = entry(file, "names");
  if (text.empty()) return {};
  if (is_own_export(file)) return split(text, '\n');
  const std::optional<std::vector<std::string>> names = parse_names(text);
  if (!names)
    warn(log, {file.path}, "the names in its metadata, " + in_quotes(text) + ", cannot be read", "give a .names file");
  return names.value_or(std::vector<std::string>());
}

Shape preferred_size(const ModelFile& file) {
  const Integers sides = parse_integers(entry(file, "imgsz"));
  const auto unfit = [](std::int64_t side) { return side < 1 || side > kMaxInputSide; };
  if (sides.empty() || sides.size() > 2 || std::any_of(sides.begin(), sides.end(), unfit))
    return {3, kUsualSide, kUsualSide};
  return {3, static_cast<int>(sides.front()), static_cast<int>(sides.back())};
}

void apply_conventions(Network& network, const ModelFile& file, const Selection& selection) {
  if (is_own_export(file)) return apply_darknet(network, file);
  const HeadKind kind = network.graph.heads.empty() ? HeadKind::distances : network.graph.heads[0].formula.kind;
  const bool yolox = kind == HeadKind::yolox;
  const bool ultralytics = file.metadata.count("task") != 0;
  network.family = yolox                       ? "YOLOX"
                   : ultralytics               ? "Ultralytics"
                   : kind == HeadKind::yolov5  ? "YOLOv5 or v7"
                   : selection.with_objectness ? "YOLOv6"
                                               : "YOLOv8 or later";
  if (std::vector<std::string> coco = split(kCocoNames, ',');
      network.names.empty() && static_cast<int>(coco.size()) == network.graph.classes()) {
    network.names = std::move(coco);
    network.assumed_names = true;
  }
  const bool takes_bytes =
      file.inputs[0].type == static_cast<int>(ElementType::uint8) || scales_its_input(network.graph);
  network.preprocessing = {yolox ? Fit::top_left : Fit::centre, Resampling::centres, yolox,
                           yolox || takes_bytes ? 1.F : 255.F, kGreyFill};

  Postprocessing& after = network.postprocessing;
  const std::string arguments = entry(file, "args");
  const bool suppresses = selection.nms || (is_true_in(arguments, "nms") && selection.overlap);
  if (ultralytics || (kind == HeadKind::distances && !selection.with_objectness)) after.nms = 0.7F;
  if (suppresses) {
    after.nms = selection.overlap.value_or(after.nms);
    after.threshold = std::max(after.threshold, selection.threshold.value_or(0));
    after.agnostic_nms = selection.agnostic || is_true_in(arguments, "agnostic_nms");
  }
  after.nms_free = selection.top_k && !suppresses;
  after.max_boxes = selection.most_boxes > 0 ? selection.most_boxes : yolox ? 0 : kUsualMostBoxes;
  after.clip = !yolox;
  after.grid_shifts = selection.grid_shifts;
}

}  // namespace detector::onnx
