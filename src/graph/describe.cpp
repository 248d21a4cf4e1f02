// The ops in words, for reports.
#include <iterator>

#include "base/overloaded.h"
#include "base/text.h"
#include "graph/network.h"
#include "graph/ops.h"

namespace detector {
namespace {

std::string describe(const Window& window) {
  std::string text = concat(window.x.size, "x", window.y.size);
  if (window.x.stride > 1 || window.y.stride > 1) text += concat("/", window.x.stride);
  if (window.x.stride != window.y.stride) text += concat("x", window.y.stride);
  if (window.x.dilation > 1) text += concat(" d", window.x.dilation);
  return text;
}

std::string suffix(Activation activation) {
  return activation == Activation::linear ? "" : concat(" ", name_of(activation));
}

}  // namespace

const char* name_of(Activation activation) {
  static constexpr const char* kNames[] = {"linear", "logistic",  "relu", "relu6", "leaky", "relie", "swish",
                                           "mish",   "hard_mish", "gelu", "elu",   "selu",  "tanh",  "loggy",
                                           "ramp",   "hardtan",   "plse", "lhtan", "stair"};
  static_assert(std::size(kNames) == kActivationCount);
  return kNames[static_cast<int>(activation)];
}

const char* name_of(Task task) {
  static constexpr const char* kNames[] = {"detect", "segment", "pose", "obb"};
  return kNames[static_cast<int>(task)];
}

std::string describe(const Shape& shape) { return concat(shape.c, "x", shape.h, "x", shape.w); }

std::string describe(const Op& op) {
  return std::visit(
      Overloaded{
          [](const Input&) { return concat("input"); },
          [](const Constant&) { return concat("constant"); },
          [](const Conv& conv) {
            return concat("conv ", describe(conv.window), conv.groups > 1 ? concat(" g", conv.groups) : "",
                          suffix(conv.activation), suffix(conv.final_activation));
          },
          [](const Affine&) { return concat("affine"); },
          [](const Activate& activate) { return concat(name_of(activate.activation)); },
          [](const NormalizeChannels&) { return concat("normalize channels"); },
          [](const Pool& pool) {
            return concat(pool.kind == Pool::Kind::max ? "maxpool " : "avgpool ", describe(pool.window));
          },
          [](const ChannelMax&) { return concat("channel max"); },
          [](const Concat&) { return concat("concat"); },
          [](const Slice&) { return concat("slice"); },
          [](const Add& add) { return concat("add", suffix(add.activation)); },
          [](const Multiply& multiply) { return concat("multiply", suffix(multiply.activation)); },
          [](const Upsample& upsample) { return concat("upsample x", upsample.factor); },
          [](const Shuffle& shuffle) { return concat("shuffle /", shuffle.stride); },
          [](const Softmax&) { return concat("softmax"); },
          [](const Attention& attention) {
            return concat("attention h", attention.heads, attention.areas > 1 ? concat(" a", attention.areas) : "");
          },
      },
      op);
}

}  // namespace detector
