#include "onnx/conventions.h"

#include <algorithm>
#include <array>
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

/// What a graph does to the picture before its first convolution.
struct OwnPreprocessing {
  int channel = 0;  ///< Of the input: the one that becomes the convolution's first.
  float scale = 1;
};

OwnPreprocessing own_preprocessing(const Graph& graph) {
  const auto first = std::find_if(graph.nodes.begin(), graph.nodes.end(),
                                  [](const Node& node) { return std::holds_alternative<Conv>(node.op); });
  OwnPreprocessing found;
  for (NodeId id = first == graph.nodes.end() ? 0 : first->inputs[0]; id != 0;) {
    const Node& node = graph.nodes[id];
    if (node.inputs.empty()) return {};
    std::size_t part = 0;
    if (const auto* affine = std::get_if<Affine>(&node.op)) found.scale *= affine->scale[found.channel];
    if (const auto* slice = std::get_if<Slice>(&node.op)) found.channel += slice->first;
    while (std::holds_alternative<Concat>(node.op) && found.channel >= graph.shape(node.inputs[part]).c)
      found.channel -= graph.shape(node.inputs[part++]).c;
    id = node.inputs[part];
    found.channel %= graph.shape(id).c;  // Space to depth repeats the channels.
  }
  return found;
}

bool has_shuffle(const Graph& graph, ShuffleKind kind) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [kind](const Node& node) {
    const auto* shuffle = std::get_if<Shuffle>(&node.op);
    return shuffle != nullptr && shuffle->kind == kind;
  });
}

enum class Family { ultralytics, anchors, yolov6, yolov8, yolov9, yolox };

Family family_of(const Graph& graph, const ModelFile& file, const Selection& selection) {
  const HeadKind kind = graph.heads.empty() ? HeadKind::distances : graph.heads[0].formula.kind;
  // YOLOv6 enlarges its maps with transposed convolutions. Its first release had YOLOX's head, but not its stem.
  const bool enlarges = has_shuffle(graph, ShuffleKind::depth_to_space) && !graph.prototypes;
  if (kind == HeadKind::yolox)
    return enlarges && !has_shuffle(graph, ShuffleKind::space_to_depth) ? Family::yolov6 : Family::yolox;
  if (file.metadata.count("task") != 0) return Family::ultralytics;
  if (kind == HeadKind::yolov5) return Family::anchors;
  if (selection.with_objectness || enlarges) return Family::yolov6;
  return file.metadata.count("stride") != 0 ? Family::yolov9 : Family::yolov8;
}

Preprocessing preprocessing_of(const Graph& graph, const ModelFile& file, bool yolox) {
  // Normalising by a deviation as well leaves the scale far below 1 still.
  const OwnPreprocessing own = own_preprocessing(graph);
  const bool takes_bytes =
      file.inputs[0].type == static_cast<int>(ElementType::uint8) || std::abs(own.scale) < (yolox ? 100 : 0.1F);
  const bool swaps = graph.input_shape().c == 3 && own.channel == 2;
  return {yolox ? Fit::top_left : Fit::centre, Resampling::centres, yolox != swaps, takes_bytes ? 1.F : 255.F,
          kGreyFill};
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
  constexpr std::array kFamilies = {"Ultralytics", "YOLOv5 or v7", "YOLOv6", "YOLOv8 or later", "YOLOv9", "YOLOX"};
  const Family family = family_of(network.graph, file, selection);
  const bool yolox = family == Family::yolox;
  network.family = kFamilies.at(static_cast<std::size_t>(family));
  if (std::vector<std::string> coco = split(kCocoNames, ',');
      network.names.empty() && static_cast<int>(coco.size()) == network.graph.classes()) {
    network.names = std::move(coco);
    network.assumed_names = true;
  }
  network.preprocessing = preprocessing_of(network.graph, file, yolox);

  Postprocessing& after = network.postprocessing;
  if (family == Family::ultralytics || family == Family::yolov8) after.nms = 0.7F;
  if (selection.nms) {
    after.nms = selection.overlap.value_or(after.nms);
    after.threshold = std::max(after.threshold, selection.threshold.value_or(0));
    after.agnostic_nms = selection.agnostic || is_true_in(entry(file, "args"), "agnostic_nms");
  }
  after.nms_free = selection.top_k && !selection.nms;
  after.max_boxes = selection.most_boxes > 0 ? selection.most_boxes : yolox ? 0 : kUsualMostBoxes;
  after.clip = !yolox;
  after.grid_shifts = selection.grid_shifts;
}

}  // namespace detector::onnx
