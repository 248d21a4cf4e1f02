// Arithmetic on maps, between them and with constants.
#include <algorithm>
#include <cmath>
#include <utility>

#include "onnx/lowering/lowering.h"

namespace detector::onnx {
namespace {

/// Nothing if the constant varies along another axis.
std::optional<std::vector<float>> by_channel(const Array& constant, int channels) {
  const Integers& dims = constant.dims();
  const Floats values = constant.size() == 1 || constant.size() == channels ? constant.reals() : Floats();
  if (values.size() == 1) return std::vector<float>(channels, values[0]);
  if (values.empty() || dims.size() < 3 || dims[dims.size() - 3] != channels) return std::nullopt;
  return std::vector<float>(values.begin(), values.end());
}

NodeId constant_map(Lowering& to, const Array& constant, const Shape& shape) {
  const Array dims(ElementType::int64, {4}, Integers{1, shape.c, shape.h, shape.w});
  return to.add(Constant{shape, to.folding.evaluator.run({"Expand"}, {&constant, &dims}).front().reals()}, {});
}

/// first·a + second·b, with a weight for each channel.
NodeId weighted_sum(Lowering& to, NodeId a, std::vector<float> first, NodeId b, const std::vector<float>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return to.add(Add{std::move(first)}, {a, b});
}

NodeId with_constant(Lowering& to, const std::string& type, NodeId map, std::vector<float> values,
                     bool constant_first) {
  const std::size_t channels = values.size();
  if (type == "Div")
    std::transform(values.begin(), values.end(), values.begin(), [](float value) { return 1 / value; });
  if (type == "Sub" && !constant_first) std::transform(values.begin(), values.end(), values.begin(), std::negate<>());
  if (type == "Mul" || type == "Div") return to.add(Affine{std::move(values), std::vector<float>(channels, 0)}, {map});
  return to.add(Affine{std::vector<float>(channels, type == "Sub" && constant_first ? -1 : 1), std::move(values)},
                {map});
}

NodeId clamped(Lowering& to, NodeId x, float low, float high) {
  constexpr float kUnbounded = 6e4F;
  const auto activated = [&to](Activation activation, NodeId node) { return to.add(Activate{activation}, {node}); };
  if (!(low < high) || (low < -kUnbounded && high > kUnbounded)) throw Unfit("its bounds are ", low, " and ", high);
  if (high > kUnbounded) return to.affine(activated(Activation::relu, to.affine(x, 1, -low)), 1, low);
  if (low < -kUnbounded) return to.affine(activated(Activation::relu, to.affine(x, -1, high)), -1, high);
  const float scale = 6 / (high - low);
  return to.affine(activated(Activation::relu6, to.affine(x, scale, -low * scale)), 1 / scale, low);
}

/// The only axis of a reduction, if it keeps its input's rank.
std::optional<int> kept_axis(const Folding& folding, const Operator* op, const char* type) {
  if (op == nullptr || op->type != type || op->integer("keepdims", 1) == 0 || folding.find(op->outputs[0]) == nullptr)
    return std::nullopt;
  const Integers axes = folding.list(*op, "axes", 1);
  if (axes.size() != 1) return std::nullopt;
  return static_cast<int>(axes[0] < 0 ? axes[0] + folding.array(op->input(0)).rank() : axes[0]);
}

/// The operator that gives a value, past those that only pass it on.
const Operator* origin_of(const Folding& folding, ValueId& value) {
  for (const Operator* op = folding.file.producer_of(value);; op = folding.file.producer_of(value)) {
    const std::optional<Scaling> scaling = op == nullptr ? std::nullopt : scaling_at(folding, *op);
    if (!scaling || scaling->factor != 1) return op;
    value = scaling->input;
  }
}

bool same_values(const Folding& folding, ValueId a, ValueId b) {
  origin_of(folding, a);
  origin_of(folding, b);
  return a == b;
}

/// torch.stack(maps).sum(0), as in YOLOv9's CBFuse.
NodeId stacked_sum(Lowering& to, const Operator& op) {
  ValueId stacked = op.input(0);
  const Operator* stack = origin_of(to.folding, stacked);
  if (op.type != "ReduceSum" || to.folding.list(op, "axes", 1) != Integers{0} || stack == nullptr ||
      stack->type != "Concat" || to.folding.dims(stacked)[0] != static_cast<std::int64_t>(stack->inputs.size())) {
    throw Unfit("it needs a feature map as its input");
  }
  std::vector<NodeId> terms;
  for (ValueId part : stack->inputs) {
    const Operator* lift = origin_of(to.folding, part);
    if (lift == nullptr || (lift->type != "Unsqueeze" && lift->type != "Reshape") ||
        to.folding.dims(lift->input(0)) != to.folding.dims(op.outputs[0])) {
      throw Unfit("it needs a stack of feature maps");
    }
    terms.push_back(to.map(lift->input(0)));
  }
  return to.add(Add{}, terms);
}

}  // namespace

NodeId lower_batch_norm(Lowering& to, const Operator& op) {
  const NodeId input = to.map(op.input(0));
  const std::size_t channels = to.shape(input).c;
  Floats given[4];  // Scale, bias, mean and variance.
  for (std::size_t i = 0; i < 4; ++i) {
    given[i] = to.folding.array(op.input(i + 1)).reals();
    if (given[i].size() != channels || op.integer("training_mode", 0) != 0)
      throw Unfit("it needs trained values for each channel");
  }
  std::vector<float> scale(channels);
  std::vector<float> bias(channels);
  for (std::size_t c = 0; c < channels; ++c) {
    const double factor = given[0][c] / std::sqrt(double{given[3][c]} + op.real("epsilon", 1e-5F));
    scale[c] = static_cast<float>(factor);
    bias[c] = static_cast<float>(given[1][c] - factor * given[2][c]);
  }
  return to.add(Affine{std::move(scale), std::move(bias)}, {input});
}

NodeId lower_arithmetic(Lowering& to, const Operator& op) {
  if (normalization_at(to.folding, op)) return lower_normalization(to, op);
  const Shape out = shape_of(to.folding.dims(op.outputs[0]));
  if (!has_fraction(to.folding.array(op.outputs[0]).type())) throw Unfit("it is not supported on integers");
  for (const int side : {1, 0}) {
    const Array* constant =
        op.inputs.size() == 2 && (side == 1 || op.type != "Div") ? to.folding.constant(op.input(side)) : nullptr;
    if (std::optional<std::vector<float>> values = constant == nullptr ? std::nullopt : by_channel(*constant, out.c)) {
      return with_constant(to, op.type, to.map(op.input(1 - side)), std::move(*values), side == 0);
    }
  }
  if (op.type == "Div") throw Unfit("only a division by a number for each channel is supported");
  std::vector<NodeId> maps;
  for (const ValueId input : op.inputs) {
    const Array* constant = to.folding.constant(input);
    maps.push_back(constant != nullptr ? constant_map(to, *constant, out) : to.map(input));
    if (op.type != "Mul" && to.shape(maps.back()) != out) throw Unfit("its feature maps differ in shape");
  }
  if (op.type == "Sub")
    return weighted_sum(to, maps[0], std::vector<float>(out.c, 1), maps[1], std::vector<float>(out.c, -1));
  if (op.type != "Mul") return to.add(Add{}, maps);
  if (to.shape(maps[0]) != out) std::swap(maps[0], maps[1]);
  return to.add(Multiply{}, maps);
}

NodeId lower_piecewise(Lowering& to, const Operator& op) {
  const NodeId x = to.map(op.input(0));
  const int channels = to.shape(x).c;
  if (op.type == "Neg") return to.affine(x, -1, 0);
  if (op.type == "Clip") {
    const auto bound = [&](int input, const char* attribute, float otherwise) {
      return op.input(input) == kAbsent ? op.real(attribute, otherwise)
                                        : to.folding.scalar(op.input(input)).value_or(NAN);
    };
    return clamped(to, x, bound(1, "min", -INFINITY), bound(2, "max", INFINITY));
  }
  if (op.type == "HardSigmoid" || op.type == "HardSwish") {
    const float slope = op.real("alpha", op.type == "HardSwish" ? 1.F / 6 : 0.2F);
    const NodeId gate = to.add(Activate{Activation::relu6}, {to.affine(x, 6 * slope, 6 * op.real("beta", 0.5F))});
    return to.affine(op.type == "HardSwish" ? to.add(Multiply{}, {x, gate}) : gate, 1.F / 6, 0);
  }
  const std::optional<std::vector<float>> slopes = op.type == "PRelu"
                                                       ? by_channel(to.folding.array(op.input(1)), channels)
                                                       : std::vector<float>(channels, op.real("alpha", 0.01F));
  if (!slopes) throw Unfit("it needs one slope, or one for each channel");
  std::vector<float> rest(channels);
  std::transform(slopes->begin(), slopes->end(), rest.begin(), [](float slope) { return 1 - slope; });
  return weighted_sum(to, x, *slopes, to.add(Activate{Activation::relu}, {x}), rest);
}

NodeId lower_reduction(Lowering& to, const Operator& op) {
  if (to.folding.array(op.input(0)).rank() == 5) return stacked_sum(to, op);
  if (!to.is_map(op.input(0))) throw Unfit("it needs a feature map as its input");
  const NodeId input = to.map(op.input(0));
  const Shape in = to.shape(input);
  const Shape out = shape_of(to.folding.dims(op.outputs[0]));
  const bool max = op.type == "ReduceMax";
  if (out == Shape{in.c, 1, 1}) {
    const NodeId pooled = to.add(Pool{max ? Pool::Kind::max : Pool::Kind::mean, {{in.h}, {in.w}}}, {input});
    return to.affine(pooled, op.type == "ReduceSum" ? static_cast<float>(in.pixels()) : 1, 0);
  }
  if (max) return to.add(ChannelMax{1}, {input});
  const float share = op.type == "ReduceMean" ? 1 / static_cast<float>(in.c) : 1;
  return to.add(Conv{1, 1, {}, std::vector<float>(in.c, 1), std::vector<float>{share}, std::vector<float>{0}}, {input});
}

NodeId lower_normalization(Lowering& to, const Operator& op) {
  const std::optional<Normalization> found = normalization_at(to.folding, op);
  if (!found || found->axis != 1 || !to.is_map(found->input))
    throw Unfit("it is not over the channels of a feature map");
  return to.add(found->formula, {to.map(found->input)});
}

std::optional<Normalization> normalization_at(const Folding& folding, const Operator& op) {
  using Kind = NormalizeChannels::Kind;
  if (op.type == "Softmax") {
    const int rank = folding.array(op.input(0)).rank();
    const std::int64_t given = op.integer("axis", folding.file.opset < 13 ? 1 : -1);
    const auto axis = static_cast<int>(given < 0 ? given + rank : given);
    if (folding.file.opset < 13 && axis != rank - 1) return std::nullopt;
    return Normalization{op.input(0), axis, {Kind::shifted_exp, 0}};
  }
  if (op.type != "Div") return std::nullopt;
  ValueId shares = op.input(0);
  ValueId total = op.input(1);
  const Operator* share = origin_of(folding, shares);
  const Operator* sum = origin_of(folding, total);
  float epsilon = 0;
  if (const std::optional<float> added =
          sum != nullptr && sum->type == "Add" ? folding.scalar(sum->input(1)) : std::nullopt) {
    epsilon = *added;
    total = sum->input(0);
    sum = origin_of(folding, total);
  }
  const std::optional<int> axis = kept_axis(folding, sum, "ReduceSum");
  if (!axis || !same_values(folding, sum->input(0), shares) || share == nullptr) return std::nullopt;
  if (share->type == "Relu") return Normalization{share->input(0), *axis, {Kind::relu, epsilon}};
  if (share->type != "Exp") return std::nullopt;
  ValueId exponent = share->input(0);
  if (const Operator* shift = origin_of(folding, exponent); shift != nullptr && shift->type == "Sub") {
    ValueId shifted_by = shift->input(1);
    const Operator* largest = origin_of(folding, shifted_by);
    if (kept_axis(folding, largest, "ReduceMax") == axis && same_values(folding, largest->input(0), shift->input(0))) {
      return Normalization{shift->input(0), *axis, {Kind::shifted_exp, epsilon}};
    }
  }
  return Normalization{share->input(0), *axis, {Kind::exp, epsilon}};
}

View grouped_view(Lowering& to, const Operator& op) {
  const View input = to.view(op.input(0));
  const Integers& dims = input.indices.dims();
  const Shape source = to.shape(input.source);
  const Integers indices = input.indices.integers();
  bool whole = input.indices.size() == to.batch * static_cast<std::int64_t>(source.size()) && dims.size() > 1 &&
               dims[0] == to.batch;
  for (std::size_t i = 0; whole && i < indices.size(); ++i) whole = indices[i] == static_cast<std::int64_t>(i);
  const std::optional<Normalization> softmax = normalization_at(to.folding, op);
  const Integers& result = to.folding.dims(op.outputs[0]);
  if (whole && softmax && softmax->axis == input.indices.rank() - 1 && input.scale > 0) {
    const Softmax grouped{static_cast<int>(source.size() / dims.back()), 1 / input.scale};
    return to.whole_view(to.add(grouped, {input.source}), result);
  }
  if (whole && kept_axis(to.folding, &op, "ReduceMax") == 1 && source.c % dims[1] == 0) {
    const ChannelMax max{static_cast<int>(source.c / dims[1])};
    return to.whole_view(to.add(max, {to.affine(input.source, input.scale, 0)}), result);
  }
  throw Unfit("it is not supported along that axis");
}

}  // namespace detector::onnx
