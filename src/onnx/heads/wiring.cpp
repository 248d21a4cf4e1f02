#include "onnx/heads/wiring.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

namespace detector::onnx {
namespace {

constexpr std::size_t kMostLevels = 8;
constexpr int kMostSlots = 32;
constexpr int kMostBins = 64;
constexpr double kMostValues = 1 << 29;

std::vector<HeadFormula> pose_formulas(HeadFormula formula) {
  std::vector<HeadFormula> formulas;
  formula.task = Task::pose;
  for (const int values : {3, 2}) {
    if (formula.extras % values != 0) continue;
    formula.keypoint_values = values;
    for (const auto& [scale, shift] : {std::pair{2.F, 0.F}, std::pair{1.F, 0.5F}}) {  // YOLOv8's, and YOLO26's.
      formula.keypoint_scale = scale;
      formula.keypoint_shift = shift;
      formulas.push_back(formula);
    }
  }
  return formulas;
}

/// `channels` are those of the box, the classes and any extra values.
std::vector<HeadFormula> distance_formulas(const std::vector<int>& channels, int prototypes) {
  if (channels[0] % 4 != 0 || channels[0] > 4 * kMostBins) return {};
  HeadFormula formula{HeadKind::distances, channels[1]};
  formula.bins = channels[0] / 4;
  if (channels.size() == 2) return {formula};
  formula.extras = channels[2];
  formula.task = Task::segment;
  if (formula.extras == prototypes) return {formula};
  if (formula.extras > 1) return pose_formulas(formula);
  formula.task = Task::obb;
  HeadFormula squashed = formula;
  squashed.squashed_angle = true;
  return {formula, squashed};
}

/// Anchor-free heads have a convolution for each part of a box.
void add_split_wirings(const Graph& graph, const std::vector<NodeId>& maps, const WiringHints& hints,
                       std::vector<Wiring>& wirings) {
  std::vector<Level> groups;
  for (const NodeId map : maps) {
    const Shape grid = graph.shape(map);
    const auto alike = [&grid](const Level& level) { return level.grid.h == grid.h && level.grid.w == grid.w; };
    auto group = std::find_if(groups.begin(), groups.end(), alike);
    if (group == groups.end()) group = groups.insert(group, {{}, grid});
    group->parts.push_back(map);
  }
  const auto channels_of = [&graph](const Level& level) {
    std::vector<int> channels;
    channels.reserve(level.parts.size());
    for (const NodeId part : level.parts) channels.push_back(graph.shape(part).c);
    return channels;
  };
  const std::size_t count = groups[0].parts.size();
  const auto differs = [&](const Level& level) { return channels_of(level) != channels_of(groups[0]); };
  if (count < 2 || count > 3 || groups.size() > kMostLevels || std::any_of(groups.begin(), groups.end(), differs))
    return;

  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  do {
    std::vector<Level> levels = groups;
    for (std::size_t level = 0; level < levels.size(); ++level) {
      for (std::size_t part = 0; part < count; ++part) levels[level].parts[part] = groups[level].parts[order[part]];
    }
    const std::vector<int> channels = channels_of(levels[0]);
    if (count == 3 && channels[0] == 4 && channels[1] == 1)
      wirings.push_back({{{HeadKind::yolox, channels[2]}}, levels});
    wirings.push_back({distance_formulas(channels, hints.prototypes), levels});
  } while (std::next_permutation(order.begin(), order.end()));
}

/// Heads with anchors have one convolution, with `width` channels for each anchor.
void add_anchor_wiring(const Graph& graph, const std::vector<NodeId>& maps, std::vector<HeadFormula> formulas,
                       std::vector<Wiring>& wirings) {
  const int width = slot_channels(formulas[0]);
  if (formulas[0].classes < 1 || maps.size() > kMostLevels) return;
  std::vector<Level> levels;
  for (const NodeId map : maps) {
    const Shape grid = graph.shape(map);
    if (grid.c % width != 0 || grid.c / width > kMostSlots) return;
    levels.push_back({{map}, grid, grid.c / width});
  }
  wirings.push_back({std::move(formulas), levels});
}

void add_darknet_wirings(const Graph& graph, const std::vector<NodeId>& maps, int classes,
                         std::vector<Wiring>& wirings) {
  // Darknet's new_coords is YOLOv5's formula, with the logistic as the last activation.
  std::vector<HeadFormula> formulas = {{HeadKind::yolo, classes}, {HeadKind::yolov5, classes}};
  for (const bool softmax : {true, false}) {
    for (const bool drop_unsure : {false, true})
      formulas.push_back({HeadKind::region, classes, 1, false, softmax, drop_unsure});
  }
  add_anchor_wiring(graph, maps, formulas, wirings);
  formulas.clear();
  for (const BoxPoint point : {BoxPoint::centre, BoxPoint::left_top, BoxPoint::right_bottom}) {
    formulas.push_back({HeadKind::gaussian_yolo, classes, 1, false, false, false, point});
  }
  add_anchor_wiring(graph, maps, formulas, wirings);
}

void add_yolov5_wirings(const Graph& graph, const std::vector<NodeId>& maps, const WiringHints& hints,
                        std::vector<Wiring>& wirings) {
  const int channels = graph.shape(maps[0]).c;
  std::set<std::pair<int, int>> tried;
  for (const int extras : {hints.prototypes, 0}) {  // An output that looks like prototypes may be something else.
    for (const int width : {hints.columns, channels / 3, channels / 4, channels / 2, channels}) {
      if (!tried.emplace(extras, width).second) continue;
      HeadFormula formula{HeadKind::yolov5, width - 5 - extras, 2};
      formula.extras = extras;
      formula.task = extras > 0 ? Task::segment : Task::detect;
      const std::size_t before = wirings.size();
      add_anchor_wiring(graph, maps, {formula}, wirings);
      if (wirings.size() > before && formula.classes == 1) wirings.push_back({{formula}, wirings.back().levels, true});
    }
  }
}

}  // namespace

int Wiring::box_count() const {
  int count = 0;
  for (const Level& level : levels) count += static_cast<int>(level.grid.pixels()) * level.slots;
  return count;
}

std::vector<Wiring> possible_wirings(const Graph& graph, const std::vector<NodeId>& maps, const WiringHints& hints) {
  std::vector<Wiring> wirings;
  double values = 0;
  for (const NodeId map : maps) values += static_cast<double>(graph.shape(map).size());
  if (maps.empty() || maps.size() > 3 * kMostLevels || values > kMostValues) return wirings;
  if (hints.own_export) {
    add_darknet_wirings(graph, maps, hints.columns, wirings);
    return wirings;
  }
  add_split_wirings(graph, maps, hints, wirings);
  add_yolov5_wirings(graph, maps, hints, wirings);
  wirings.erase(
      std::remove_if(wirings.begin(), wirings.end(), [](const Wiring& wiring) { return wiring.formulas.empty(); }),
      wirings.end());
  std::stable_partition(wirings.begin(), wirings.end(),
                        [&hints](const Wiring& wiring) { return wiring.formulas[0].classes == hints.classes; });
  return wirings;
}

}  // namespace detector::onnx
