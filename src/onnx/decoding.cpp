#include "onnx/decoding.h"

#include <cstdint>
#include <utility>

#include "base/memory.h"
#include "base/text.h"
#include "onnx/formulas.h"

namespace detector::onnx {
namespace {

/// Works on tensors of 1 × cells × slots × fields: some engines take no more than four axes.
class HeadTranslator {
 public:
  HeadTranslator(Document& to, const Graph& graph, const Head& head, Value raw)
      : to_(to),
        head_(head),
        formula_(head.formula),
        grid_(graph.shape(head.input)),
        unit_(formula_.kind == HeadKind::region ? grid_ : graph.input_shape()),
        cells_(static_cast<std::int64_t>(grid_.pixels())),
        slots_(static_cast<std::int64_t>(head.anchors.size())),
        values_(reshape(to, to.op("Transpose", {raw}, {{"perm", Integers{0, 2, 3, 1}}}),
                        {1, cells_, slots_, slot_channels(formula_)})) {}

  std::int64_t count() const { return cells_ * slots_; }

  Value boxes() const {
    Value point = points();
    const Value size = sizes();
    if (formula_.point != BoxPoint::centre) {
      point = to_.op("Add", {point, scale_and_shift(to_, size, formula_.point == BoxPoint::left_top ? 0.5F : -0.5F)});
    }
    return reshape(to_, join(to_, {point, size}, kFieldAxis), {1, count(), 4});
  }

  Value scores() const {
    Value classes = fields(objectness_channel(formula_) + 1, formula_.classes);
    if (formula_.softmax) {
      classes = to_.op("Softmax", {classes}, {{"axis", kFieldAxis}});
    } else if (formula_.kind != HeadKind::region) {
      classes = squashed(classes);
    }
    return reshape(to_, to_.op("Mul", {classes, confidence()}), {1, count(), formula_.classes});
  }

 private:
  static constexpr int kFieldAxis = 3;

  bool gaussian() const { return formula_.kind == HeadKind::gaussian_yolo; }
  Value fields(int first, int count) const { return slice(to_, values_, kFieldAxis, first, count); }
  Value squashed(Value x) const { return formula_.new_coords ? x : to_.op("Sigmoid", {x}); }

  /// Two of x, y, w and h. A Gaussian head keeps an uncertainty after each.
  Value pair(int first) const {
    return gaussian() ? join(to_, {fields(2 * first, 1), fields(2 * first + 2, 1)}, kFieldAxis) : fields(first, 2);
  }

  Value points() const {
    require_memory(static_cast<double>(cells_) * 2 * sizeof(float), concat("the grid of layer ", head_.layer));
    const float shift = (formula_.scale_xy - 1) / 2;
    const auto w = static_cast<float>(grid_.w);
    const auto h = static_cast<float>(grid_.h);
    std::vector<float> corners;
    corners.reserve(2 * grid_.pixels());
    for (int row = 0; row < grid_.h; ++row) {
      for (int column = 0; column < grid_.w; ++column) {
        corners.push_back((static_cast<float>(column) - shift) / w);
        corners.push_back((static_cast<float>(row) - shift) / h);
      }
    }
    const Value reach = to_.floats({1, 1, 1, 2}, std::vector<float>{formula_.scale_xy / w, formula_.scale_xy / h});
    return to_.op("Add",
                  {to_.op("Mul", {squashed(pair(0)), reach}), to_.floats({1, cells_, 1, 2}, std::move(corners))});
  }

  Value sizes() const {
    const float factor = formula_.new_coords ? 4 : 1;
    std::vector<float> anchors;
    for (const Anchor& anchor : head_.anchors) {
      anchors.push_back(factor * anchor.w / static_cast<float>(unit_.w));
      anchors.push_back(factor * anchor.h / static_cast<float>(unit_.h));
    }
    const Value raw = pair(2);
    return to_.op("Mul", {formula_.new_coords ? to_.op("Mul", {raw, raw}) : to_.op("Exp", {raw}),
                          to_.floats({1, 1, slots_, 2}, std::move(anchors))});
  }

  /// What all classes of a box share.
  Value confidence() const {
    Value objectness = squashed(fields(objectness_channel(formula_), 1));
    if (formula_.drop_unsure) {
      // 0 below one half, and 1 from there on.
      const Value doubled = to_.op("Floor", {scale_and_shift(to_, objectness, 2)});
      objectness = to_.op("Mul", {objectness, apply_activation(to_, Activation::hardtan, doubled)});
    }
    if (!gaussian()) return objectness;
    const Value doubts = join(to_, {fields(1, 1), fields(3, 1), fields(5, 1), fields(7, 1)}, kFieldAxis);
    const Value doubt =
        to_.op("ReduceMean", {to_.op("Sigmoid", {doubts})}, {{"axes", Integers{kFieldAxis}}, {"keepdims", 1}});
    return to_.op("Mul", {objectness, scale_and_shift(to_, doubt, -1, 1)});
  }

  Document& to_;
  const Head& head_;
  const HeadFormula& formula_;
  Shape grid_;
  Shape unit_;  // What the anchors are measured against.
  std::int64_t cells_;
  std::int64_t slots_;
  Value values_;
};

}  // namespace

void output_boxes(Document& to, const Graph& graph, const std::vector<Value>& values) {
  std::vector<Value> boxes;
  std::vector<Value> scores;
  std::int64_t count = 0;
  for (const Head& head : graph.heads) {
    to.set_scope(concat(head.layer));
    const HeadTranslator translator(to, graph, head, values[head.input]);
    boxes.push_back(translator.boxes());
    scores.push_back(translator.scores());
    count += translator.count();
  }
  to.output("boxes", join(to, std::move(boxes), 1), {1, count, 4});
  to.output("scores", join(to, std::move(scores), 1), {1, count, graph.classes()});
}

}  // namespace detector::onnx
