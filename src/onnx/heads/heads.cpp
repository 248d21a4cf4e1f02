#include "onnx/heads/heads.h"

#include <algorithm>
#include <set>
#include <utility>

#include "onnx/heads/probe.h"
#include "onnx/heads/tail.h"

namespace detector::onnx {
namespace {

/// NMS in the file may happen to drop all the planted boxes of a slot.
constexpr int kAttemptsWithSelection = 3;
constexpr std::size_t kMostOutputs = 8;

/// FP16 rounds π. A grid of 8-bit constants may be off by a cell of the coarsest level, also once the file has been
/// made float again.
float tolerance_for(const ModelFile& file, bool quantized) {
  if (quantized || file.producer == "onnx.quantize") return 0.06F;
  const auto is_half = [](const FileValue& value) {
    return value.constant && value.constant->type() == ElementType::float16;
  };
  return std::any_of(file.values.begin(), file.values.end(), is_half) ? 1e-3F : kExactTolerance;
}

/// That input of an operator, if it is a number between 0 and 1.
std::optional<float> fraction_at(const Folding& folding, const Operator& op, std::size_t input) {
  const std::optional<float> number = folding.scalar(op.input(input));
  return number && *number > 0 && *number <= 1 ? number : std::nullopt;
}

/// One NMS over all boxes keeps classes apart only if it first moves each box by a multiple of its class.
bool is_agnostic(const Folding& folding, const Tail& tail, const Operator& nms) {
  const Operator* best_class = tail.find("ArgMax");
  if (best_class == nullptr) return false;
  std::set<ValueId> by_class = {best_class->outputs[0]};
  for (const Operator* op : tail.operators()) {
    const auto follows = [&by_class](ValueId input) { return by_class.count(input) != 0; };
    const auto cancels = [&](ValueId input) { return op->type == "Mul" && folding.scalar(input) == 0.F; };
    if (std::any_of(op->inputs.begin(), op->inputs.end(), follows) &&
        std::none_of(op->inputs.begin(), op->inputs.end(), cancels)) {
      by_class.insert(op->outputs.begin(), op->outputs.end());
    }
  }
  return by_class.count(nms.input(0)) == 0;
}

Selection selection_of(const Folding& folding, const Tail& tail, const Agreement& agreement, int boxes) {
  Selection selection;
  selection.with_objectness = agreement.with_objectness;
  selection.grid_shifts = agreement.grid_shifts;
  if (agreement.dense) return selection;
  selection.top_k = tail.find("TopK") != nullptr;
  std::vector<float> limits;
  for (const Operator* op : tail.operators()) {
    const std::optional<float> limit = op->type.rfind("Greater", 0) == 0 ? fraction_at(folding, *op, 1) : std::nullopt;
    if (limit) limits.push_back(*limit);
  }
  if (!limits.empty()) selection.threshold = limits.front();
  const Operator* nms = tail.find("NonMaxSuppression");
  // Rotated boxes are suppressed with a matrix of overlaps, after the scores' threshold.
  selection.nms = nms != nullptr || limits.size() > 1;
  if (nms != nullptr) {
    if (const std::optional<float> threshold = fraction_at(folding, *nms, 4)) selection.threshold = threshold;
    selection.overlap = fraction_at(folding, *nms, 3);
    selection.agnostic = is_agnostic(folding, tail, *nms);
  } else if (selection.nms) {
    selection.overlap = limits.back();
  }
  // A list that has rows to spare has a fixed length. Otherwise it is as long as the probe made it.
  const bool fixed = folding.find(tail.outputs().front()) != nullptr || agreement.capacity > agreement.rows;
  const float each_class = nms == nullptr ? 0 : folding.scalar(nms->input(2)).value_or(0);
  const std::int64_t most = fixed ? agreement.capacity : truncated(each_class);
  selection.most_boxes = most > 0 && most < boxes ? static_cast<int>(most) : 0;
  return selection;
}

NodeId head_input(Graph& graph, const Level& level, const HeadFormula& formula, bool boxes_only) {
  std::vector<NodeId> parts = level.parts;
  const int layer = graph.nodes[parts.back()].layer;
  if (boxes_only && parts.size() > 1) {
    parts.pop_back();
  } else if (boxes_only) {
    parts.clear();
    for (int slot = 0; slot < level.slots; ++slot) {
      parts.push_back(
          graph.add(Slice{slot * slot_channels(formula), first_extra_channel(formula)}, level.parts, layer));
    }
  }
  return parts.size() == 1 ? parts[0] : graph.add(Concat{}, parts, layer);
}

/// Makes the one class of each slot certain.
NodeId without_class(Graph& graph, NodeId input, const HeadFormula& formula) {
  const int channels = graph.shape(input).c;
  std::vector<float> scale(channels, 1);
  std::vector<float> bias(channels, 0);
  for (int c = first_class_channel(formula); c < channels; c += slot_channels(formula)) {
    scale[c] = 0;
    bias[c] = kCertain;
  }
  return graph.add(Affine{std::move(scale), std::move(bias)}, {input}, graph.nodes[input].layer);
}

class HeadFinder {
 public:
  HeadFinder(Folding& folding, Body& body, const HeadHints& hints)
      : folding_(folding), body_(body), hints_(hints), tolerance_(tolerance_for(folding.file, hints.quantized)) {}

  std::optional<Selection> find() {
    std::vector<ValueId> decoded;
    for (const ValueId output : folding_.file.outputs) {
      if (const NodeId map = body_.maps[output]; map != kNoNode && !hints_.own_export) prototypes_ = map;
      const std::string& name = folding_.file.values[output].name;
      if (hints_.own_export ? name == "boxes" || name == "scores" : body_.maps[output] == kNoNode)
        decoded.push_back(output);
    }
    if (decoded.empty() || decoded.size() > kMostOutputs) return std::nullopt;
    // YOLOv9 puts its auxiliary branches, which are shaped as the main one, first.
    const auto dims_of = [this](ValueId value) {
      return folding_.find(value) == nullptr ? Integers() : folding_.dims(value);
    };
    const Integers dims = dims_of(decoded[0]);
    std::reverse(decoded.begin(), std::find_if(decoded.begin() + 1, decoded.end(), [&](ValueId value) {
                   return hints_.own_export || dims.size() != 3 || dims_of(value) != dims;
                 }));
    // Some exporters add outputs for training, and others give boxes, scores and classes an output each.
    for (const ValueId output : decoded) {
      if (const std::optional<Selection> selection = hints_.own_export ? std::nullopt : try_outputs({output}))
        return selection;
    }
    return decoded.size() > 1 ? try_outputs(decoded) : std::nullopt;
  }

 private:
  std::optional<Selection> try_outputs(const std::vector<ValueId>& outputs) {
    const Tail tail(folding_, body_, outputs);
    const Array* last = folding_.find(outputs.back());
    const WiringHints hints{hints_.own_export, prototypes_ ? body_.graph.shape(*prototypes_).c : 0, hints_.classes,
                            last == nullptr || last->rank() == 0 ? 0 : static_cast<int>(last->dims().back())};
    const bool selects = tail.find("NonMaxSuppression") != nullptr || tail.find("TopK") != nullptr;
    for (int attempt = 0; attempt < (selects ? kAttemptsWithSelection : 1); ++attempt) {
      for (const Wiring& wiring : possible_wirings(body_.graph, tail.inputs(), hints)) {
        for (const NodeId map : tail.inputs())
          folding_.evaluator.allocate(static_cast<std::int64_t>(body_.graph.shape(map).size()));
        const Probe probe(body_.graph, wiring, hints_.own_export, attempt);
        const std::optional<Agreement> agreement = probe.judge(tail.run(probe.maps()), tolerance_);
        if (!agreement) continue;
        install(wiring, *agreement);
        return selection_of(folding_, tail, *agreement, wiring.box_count());
      }
    }
    return std::nullopt;
  }

  void install(const Wiring& wiring, const Agreement& agreement) {
    Graph& graph = body_.graph;
    // YOLOv7 does not train a lone class, and its own NMS leaves that score out. Its files, unlike YOLOv5's, have no
    // metadata.
    const HeadFormula& first = agreement.heads[0].formula;
    const bool lone_class = first.kind == HeadKind::yolov5 && first.classes == 1 && !hints_.own_export;
    const bool ignores_class =
        wiring.ignores_class || (lone_class && agreement.dense && folding_.file.metadata.count("stride") == 0);
    for (std::size_t level = 0; level < wiring.levels.size(); ++level) {
      Head head = agreement.heads[level];
      HeadFormula& formula = head.formula;
      const bool drops_extras = hints_.boxes_only && (formula.task == Task::segment || formula.task == Task::pose);
      head.input = head_input(graph, wiring.levels[level], formula, drops_extras);
      head.layer = graph.nodes[head.input].layer;
      // Frameworks keep the best class of each box in a dense output. Darknet keeps all.
      formula.best_class_only = !hints_.own_export && (agreement.dense || !agreement.several_classes);
      if (drops_extras) {
        formula.task = Task::detect;
        formula.extras = 0;
      }
      if (ignores_class) head.input = without_class(graph, head.input, formula);
      if (formula.task == Task::segment) graph.prototypes = prototypes_;
      graph.heads.push_back(std::move(head));
    }
  }

  Folding& folding_;
  Body& body_;
  const HeadHints& hints_;
  float tolerance_;
  std::optional<NodeId> prototypes_;
};

}  // namespace

std::optional<Selection> add_heads(Folding& folding, Body& body, const HeadHints& hints) {
  return HeadFinder(folding, body, hints).find();
}

}  // namespace detector::onnx
