// The detection heads.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "darknet/layer_reader.h"

namespace detector::darknet {
namespace {

constexpr int kMaxAnchors = 1024;

void check_channels(LayerReader& reader, const HeadFormula& formula, int slots) {
  const Outline& outline = reader.outline();
  const int channels = reader.input().c;
  const std::int64_t needed = std::int64_t{slots} * slot_channels(formula);
  if (channels == needed) return;
  const int others = slot_channels(formula) - formula.classes;
  const std::string need = concat(slots, " anchors and classes=", formula.classes, " need ", slots, " x (",
                                  formula.classes, " + ", others, ") = ", needed, " channels");
  const bool classes_can_fit = channels % slots == 0 && channels / slots > others;
  const std::string alternative = classes_can_fit ? concat(", or classes=", channels / slots - others) : "";
  if (outline.layers.empty() || !outline.layers.back().conv) {
    reader.fail("classes", concat(need, ", but its input has ", channels),
                concat("put a convolution with filters=", needed, " before it", alternative));
  }
  reader.fail(outline.layers.back().conv->filters_line,
              concat(need, ", but the convolution before it has filters=", channels),
              concat("set filters=", needed, alternative,
                     classes_can_fit ? concat(" on line ", reader.line_of("classes")) : ""));
}

std::vector<Anchor> read_anchors(LayerReader& reader, HeadKind kind) {
  const int count = reader.integer("num", 1, 1, kMaxAnchors);
  const std::vector<float> sizes = reader.reals("anchors");
  const auto listed = static_cast<int>(std::min<std::size_t>(sizes.size() / 2, kMaxAnchors));
  std::vector<int> mask;
  if (kind != HeadKind::region) mask = reader.integers("mask", 0, std::max(count, listed) - 1);
  if (mask.size() > kMaxAnchors) {
    reader.fail("mask", concat("the mask has ", mask.size(), " entries, over the limit of ", kMaxAnchors),
                "list fewer");
  }
  if (mask.empty()) {
    mask.resize(count);
    std::iota(mask.begin(), mask.end(), 0);
  }
  const int last = *std::max_element(mask.begin(), mask.end());
  if (last >= listed) {
    reader.warn(
        reader.line_of("anchors"),
        concat("it uses ", last + 1, " anchors but lists ", listed, ", so as in Darknet the missing sizes are 0.5"),
        "list a width and a height for each");
  }
  const auto size = [&](std::size_t at) { return at < sizes.size() ? sizes[at] : 0.5F; };
  std::vector<Anchor> anchors;
  anchors.reserve(mask.size());
  for (const std::size_t pair : mask) anchors.push_back({size(2 * pair), size(2 * pair + 1)});
  return anchors;
}

/// A weighted sum of the input and its logistic picks one of the two for each channel, whatever the number of slots.
NodeId yolo_tensor(Lowering& to, const HeadFormula& formula) {
  const NodeId raw = to.previous();
  const auto channels = static_cast<std::size_t>(to.shape(raw).c);
  const std::size_t step = formula.kind == HeadKind::gaussian_yolo ? 2 : 1;
  std::vector<float> choice(2 * channels);
  std::vector<float> scale(channels);
  std::vector<float> shift(channels);
  for (std::size_t c = 0; c < channels; ++c) {
    const std::size_t field = c % slot_channels(formula);
    const bool is_centre = field == 0 || field == step;
    const bool is_size = field == 2 * step || field == 3 * step;
    choice[is_size ? c : channels + c] = 1;
    scale[c] = is_centre ? formula.scale_xy : 1;
    shift[c] = (1 - scale[c]) / 2;
  }
  const NodeId squashed =
      formula.new_coords ? raw : to.add(Add{std::move(choice)}, {raw, to.add(Activate{Activation::logistic}, {raw})});
  return formula.scale_xy == 1 ? squashed : to.add(Affine{std::move(scale), std::move(shift)}, {squashed});
}

NodeId region_tensor(Lowering& to, const HeadFormula& formula) {
  const NodeId raw = to.previous();
  std::vector<NodeId> parts;
  for (int first = 0; first < to.shape(raw).c; first += slot_channels(formula)) {
    parts.push_back(to.add(Slice{first, 4}, {raw}));
    parts.push_back(to.add(Activate{Activation::logistic}, {to.add(Slice{first + 4, 1}, {raw})}));
    const NodeId classes = to.add(Slice{first + 5, formula.classes}, {raw});
    const NormalizeChannels softmax{NormalizeChannels::Kind::shifted_exp, 0};
    parts.push_back(formula.softmax ? to.add(softmax, {classes}) : classes);
  }
  return to.add(Shuffle{ShuffleKind::channels_last, 1}, {to.add(Concat{}, std::move(parts))});
}

Layer read_head(LayerReader& reader, HeadFormula formula) {
  Outline& outline = reader.outline();
  formula.classes = reader.integer("classes", 20, 1, kMaxChannels);
  const std::vector<Anchor> anchors = read_anchors(reader, formula.kind);
  if (outline.classes != 0 && outline.classes != formula.classes) {
    reader.fail("classes", concat("it has classes=", formula.classes, ", but an earlier head has ", outline.classes),
                "set classes, and the filters just before, alike for every head");
  }
  check_channels(reader, formula, static_cast<int>(anchors.size()));
  reader.reserve_derived_floats(anchors.size() * 5 * sizeof(Node) / sizeof(float));

  const Shape grid = reader.input();
  if (outline.classes == 0 && (outline.input.w % grid.w != 0 || outline.input.h % grid.h != 0) &&
      (outline.input.w % 32 != 0 || outline.input.h % 32 != 0)) {
    reader.warn(reader.line_of(""),
                concat("its grid of ", grid.w, "x", grid.h, " does not divide the input of ", outline.input.w, "x",
                       outline.input.h, ", which shifts the boxes"),
                "use a width and height that are multiples of 32");
  }
  outline.classes = formula.classes;
  if (!outline.layers.empty() && outline.layers.back().conv) {
    outline.floats_per_class += outline.layers.back().floats / grid.c * anchors.size();
  }
  return {grid, [=](Lowering& to) {
            to.add_head({0, 0, formula, anchors});
            return formula.kind == HeadKind::region ? region_tensor(to, formula) : yolo_tensor(to, formula);
          }};
}

/// Each head replaces these, so the last one counts.
void read_nms(LayerReader& reader) {
  const std::string kind = reader.word("nms_kind", "default greedynms diounms cornersnms", "default", "default");
  reader.outline().nms_kind = kind == "greedynms" ? NmsKind::greedy : kind == "diounms" ? NmsKind::diou : NmsKind::iou;
  reader.outline().nms_beta = reader.real("beta_nms", 0.6F);
}

}  // namespace

Layer read_yolo(LayerReader& reader) {
  HeadFormula formula;
  formula.scale_xy = reader.real("scale_x_y", 1);
  formula.new_coords = reader.flag("new_coords");
  read_nms(reader);
  return read_head(reader, formula);
}

Layer read_gaussian_yolo(LayerReader& reader) {
  HeadFormula formula;
  formula.kind = HeadKind::gaussian_yolo;
  formula.scale_xy = reader.real("scale_x_y", 1);
  const std::string point = reader.word("yolo_point", "center left_top right_bottom", "center", "center");
  if (point != "center") formula.point = point == "left_top" ? BoxPoint::left_top : BoxPoint::right_bottom;
  read_nms(reader);
  return read_head(reader, formula);
}

Layer read_region(LayerReader& reader) {
  if (reader.find("tree") != nullptr) reader.refuse("tree", "a hierarchy of classes");
  if (reader.integer("coords", 4, 0, kMaxChannels) != 4) reader.refuse("coords", "other than 4 coordinates");
  HeadFormula formula;
  formula.kind = HeadKind::region;
  formula.softmax = reader.flag("softmax");
  formula.drop_unsure = reader.integer("classfix", 0, -kMaxChannels, kMaxChannels) == -1;
  reader.outline().nms_kind = NmsKind::iou;
  return read_head(reader, formula);
}

}  // namespace detector::darknet
