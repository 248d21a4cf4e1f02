#include "onnx/lowering/body.h"

#include <cmath>
#include <utility>

#include "onnx/file/float_form.h"
#include "onnx/lowering/activations.h"
#include "onnx/lowering/lowering.h"

namespace detector::onnx {
namespace {

/// DFL takes its mean with a convolution whose weights count up from 0. A quantised file has them scaled.
bool has_learnt_weights(const Folding& folding, const Operator& op) {
  if (op.type != "Conv") return op.type == "ConvTranspose";
  const Array* weights = folding.constant(op.input(1));
  if (weights == nullptr || weights->size() < 3 || weights->dims() != Integers{1, weights->size(), 1, 1}) return true;
  const Floats values = weights->reals();
  const float step = values[values.size() - 1] / static_cast<float>(values.size() - 1);
  for (std::size_t bin = 0; bin < values.size(); ++bin) {
    if (!(std::abs(values[bin] - step * static_cast<float>(bin)) < step / 4)) return true;
  }
  return false;
}

NodeId lower_concat(Lowering& to, const Operator& op) {
  shape_of(to.folding.dims(op.outputs[0]));
  if (const std::int64_t axis = op.integer("axis", 0); axis != 1 && axis != -3)
    throw Unfit("it joins along another axis than the channels");
  std::vector<NodeId> parts;
  parts.reserve(op.inputs.size());
  for (const ValueId input : op.inputs) parts.push_back(to.map(input));
  return parts.size() == 1 ? parts[0] : to.add(Concat{}, parts);
}

/// The most common views, runs of channels, are taken without working out any indices.
void lower_channel_runs(Lowering& to, const Operator& op) {
  if (!to.is_map(op.input(0))) return;
  const NodeId input = to.map(op.input(0));
  const Shape in = to.shape(input);
  std::int64_t first = 0;
  const Integers axes = op.type == "Split" ? Integers{op.integer("axis", 0)} : to.folding.list(op, "axes", 3);
  if (axes != Integers{1} && axes != Integers{-3}) return;
  if (op.type == "Slice") {
    const Integers steps = to.folding.list(op, "steps", 4);
    if (!steps.empty() && steps[0] != 1) return;
    first = std::clamp<std::int64_t>(to.folding.list(op, "starts", 1).at(0), -in.c, in.c);
    if (first < 0) first += in.c;
  }
  for (const ValueId output : op.outputs) {
    const int channels = shape_of(to.folding.dims(output)).c;
    to.set_map(output, channels == in.c ? input : to.add(Slice{static_cast<int>(first), channels}, {input}));
    first += channels;
  }
}

using Lower = NodeId (*)(Lowering&, const Operator&);

Lower lowering_of(const std::string& type) {
  static const std::map<std::string, Lower> table = {
      {"Add", lower_arithmetic},
      {"AveragePool", lower_pool},
      {"BatchNormalization", lower_batch_norm},
      {"Clip", lower_piecewise},
      {"Concat", lower_concat},
      {"Conv", lower_conv},
      {"ConvTranspose", lower_transposed_conv},
      {"Div", lower_arithmetic},
      {"GlobalAveragePool", lower_pool},
      {"GlobalMaxPool", lower_pool},
      {"HardSigmoid", lower_piecewise},
      {"HardSwish", lower_piecewise},
      {"LeakyRelu", lower_piecewise},
      {"MaxPool", lower_pool},
      {"Mul", lower_arithmetic},
      {"Neg", lower_piecewise},
      {"PRelu", lower_piecewise},
      {"Pad", lower_pad},
      {"ReduceMax", lower_reduction},
      {"ReduceMean", lower_reduction},
      {"ReduceSum", lower_reduction},
      {"Resize", lower_resize},
      {"Softmax", lower_normalization},
      {"Sub", lower_arithmetic},
      {"Sum", lower_arithmetic},
      {"Upsample", lower_resize},
  };
  const auto found = table.find(type);
  return found == table.end() ? nullptr : found->second;
}

class BodyMaker {
 public:
  BodyMaker(Folding& folding, const BodyOptions& options)
      : options_(options), to_(folding, options), activations_(to_) {}

  Body make() && {
    const std::vector<Operator>& operators = to_.file.operators;
    std::vector<ValueId> required = options_.wanted;
    for (std::size_t index = 0; index < operators.size(); ++index) {
      if (to_.folding.runs(index) && has_learnt_weights(to_.folding, operators[index]))
        required.push_back(operators[index].outputs[0]);
    }
    const std::vector<bool> needed = to_.file.ancestors(required);
    for (std::size_t index = 0; index < operators.size(); ++index) {
      if (!to_.folding.runs(index)) continue;
      to_.layer = static_cast<int>(index);
      to_.may_resolve = needed[index];
      try {
        lower(operators[index]);
      } catch (const Unfit& unfit) {
        // It may yet turn out to be a part of something that we know, such as attention.
        to_.set_blocked(operators[index], unfit);
      }
    }
    to_.may_resolve = true;
    for (const ValueId value : required) require_map(value);
    return std::move(to_.body);
  }

 private:
  void lower(const Operator& op) {
    const bool needed = to_.may_resolve;
    to_.folding.array(op.outputs[0]);
    const float top = op.real(kClipAttribute, 0);
    if (top == 0 && Evaluator::is_elementwise(op.type) && lower_activation(op)) return;
    const bool joins = op.type == "Concat" || op.type == "Split" || op.type == "Slice" || op.type == "Softmax";
    if (joins && !needed && !options_.own_export) return;
    if (op.type == "Split" || op.type == "Slice") return lower_channel_runs(to_, op);
    const Lower lower_it = lowering_of(op.type);
    if (lower_it == nullptr) return;
    const NodeId node = lower_it(to_, op);
    to_.set_map(op.outputs[0],
                top == 0 ? node : to_.add(Activate{top == 6 ? Activation::relu6 : Activation::relu}, {node}));
  }

  /// Returns whether there is nothing more to do for the operator.
  bool lower_activation(const Operator& op) {
    const std::optional<Scaling> scaling = scaling_at(to_.folding, op);
    if (scaling && !to_.is_map(scaling->input)) {
      activations_.follow(op);
      return true;  // A view takes its factor along.
    }
    for (const ValueId input : op.inputs) resolve_view(input);
    const std::optional<ActivationFinder::Match> match = activations_.follow(op);
    if (!match) return false;
    if (match->activation == Activation::logistic && !to_.may_resolve) return true;
    const bool linear = match->activation == Activation::linear;
    to_.set_map(op.outputs[0], linear ? match->input : to_.add(Activate{match->activation}, {match->input}));
    return true;
  }

  void resolve_view(ValueId value) {
    if (value == kAbsent || to_.is_map(value) || !to_.may_resolve || to_.folding.constant(value) != nullptr) return;
    try {
      to_.map(value);
    } catch (const Unfit&) {
      return;  // It may be a step within an activation. If not, whoever needs it reports the cause.
    }
  }

  void require_map(ValueId value) {
    try {
      to_.map(value);
    } catch (const Unfit& unfit) {
      const auto* blocked = dynamic_cast<const Blocked*>(&unfit);
      const Operator* op = blocked != nullptr ? blocked->op : to_.file.producer_of(value);
      if (op == nullptr) throw;
      fail_at(to_.file, *op, unfit.what());
    }
  }

  const BodyOptions& options_;
  Lowering to_;
  ActivationFinder activations_;
};

}  // namespace

Body lower_body(Folding& folding, const BodyOptions& options) { return BodyMaker(folding, options).make(); }

}  // namespace detector::onnx
