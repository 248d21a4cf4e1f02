#include "onnx/formulas.h"

#include <utility>

namespace detector::onnx {
namespace {

Value clip(Document& to, Value x, float low, float high) { return to.op("Clip", {x, to.scalar(low), to.scalar(high)}); }

/// slope·x + offset from `low` to `high`, going on from both ends with `outer_slope`.
Value three_lines(Document& to, Value x, float low, float high, float slope, float offset, float outer_slope) {
  return to.op("Add", {scale_and_shift(to, clip(to, x, low, high), slope - outer_slope, offset),
                       scale_and_shift(to, x, outer_slope)});
}

// (1 + tanh u) / 2 is the logistic of 2u.
Value gelu(Document& to, Value x) {
  const Value factor = scale_and_shift(to, to.op("Mul", {x, x}), 2 * 0.035677F, 2 * 0.797885F);
  return to.op("Mul", {x, to.op("Sigmoid", {to.op("Mul", {x, factor})})});
}

Value stair(Document& to, Value x) {
  const Value pair = to.op("Floor", {scale_and_shift(to, x, 0.5F)});
  return to.op("Add", {pair, to.op("Relu", {to.op("Sub", {x, scale_and_shift(to, pair, 2, 1)})})});
}

}  // namespace

// Swish and mish are spelled as engines expect, so that each can put its own kernel in their place.
Value apply_activation(Document& to, Activation activation, Value x) {
  switch (activation) {
    case Activation::linear: return x;
    case Activation::logistic: return to.op("Sigmoid", {x});
    case Activation::relu: return to.op("Relu", {x});
    case Activation::relu6: return clip(to, x, 0, 6);
    case Activation::leaky: return to.op("LeakyRelu", {x}, {{"alpha", 0.1F}});
    case Activation::relie: return to.op("LeakyRelu", {x}, {{"alpha", 0.01F}});
    case Activation::swish: return to.op("Mul", {x, to.op("Sigmoid", {x})});
    case Activation::mish: return to.op("Mul", {x, to.op("Tanh", {to.op("Softplus", {x})})});
    case Activation::hard_mish: return to.op("Mul", {x, clip(to, scale_and_shift(to, x, 0.5F, 1), 0, 1)});
    case Activation::gelu: return gelu(to, x);
    case Activation::elu: return to.op("Elu", {x}, {{"alpha", 1.0F}});
    case Activation::selu: return to.op("Selu", {x}, {{"alpha", 1.6732F}, {"gamma", 1.0507F}});
    case Activation::tanh: return to.op("Tanh", {x});
    case Activation::loggy: return to.op("Tanh", {scale_and_shift(to, x, 0.5F)});
    case Activation::ramp: return to.op("Add", {to.op("Relu", {x}), scale_and_shift(to, x, 0.1F)});
    case Activation::hardtan: return clip(to, x, -1, 1);
    case Activation::plse: return three_lines(to, x, -4, 4, 0.125F, 0.5F, 0.01F);
    case Activation::lhtan: return three_lines(to, x, 0, 1, 1, 0, 0.001F);
    case Activation::stair: return stair(to, x);
  }
  return x;
}

Value scale_and_shift(Document& to, Value x, float factor, float offset) {
  if (factor != 1) x = to.op("Mul", {x, to.scalar(factor)});
  return offset == 0 ? x : to.op("Add", {x, to.scalar(offset)});
}

Value slice(Document& to, Value x, int axis, int first, int count) {
  return to.op("Slice", {x, to.integers({first}), to.integers({first + count}), to.integers({axis})});
}

Value reshape(Document& to, Value x, const Integers& dims) { return to.op("Reshape", {x, to.integers(dims)}); }

Value join(Document& to, std::vector<Value> parts, int axis) {
  return parts.size() == 1 ? parts.front() : to.op("Concat", std::move(parts), {{"axis", axis}});
}

}  // namespace detector::onnx
