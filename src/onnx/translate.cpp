#include "onnx/translate.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/text.h"
#include "onnx/decoding.h"
#include "onnx/formulas.h"

namespace detector::onnx {
namespace {

constexpr int kChannelAxis = 1;

Integers dims_of(const Shape& shape) { return {1, shape.c, shape.h, shape.w}; }

std::vector<Attribute> window_attributes(const Window& window) {
  const auto [y, x] = window;
  return {{"kernel_shape", Integers{y.size, x.size}},
          {"strides", Integers{y.stride, x.stride}},
          {"pads", Integers{y.before, x.before, y.after, x.after}}};
}

class Translator {
 public:
  Translator(Document& to, const Graph& graph, const Node& node, const std::vector<Value>& values)
      : to_(to), graph_(graph), node_(node), values_(values) {}

  Value operator()(const Input& input) const { return to_.input("input", dims_of(input.shape)); }

  Value operator()(const Constant& constant) const { return to_.floats(dims_of(constant.shape), constant.values); }

  Value operator()(const Conv& conv) const {
    const auto [y, x] = conv.window;
    std::vector<Attribute> attributes = window_attributes(conv.window);
    attributes.push_back({"dilations", Integers{y.dilation, x.dilation}});
    attributes.push_back({"group", conv.groups});
    const Value weights = to_.floats({conv.filters, shape().c / conv.groups, y.size, x.size}, conv.weights, conv.scale);
    const Value sum = to_.op("Conv", {in(), weights, to_.floats({conv.filters}, conv.bias)}, std::move(attributes));
    const Value value = apply_activation(to_, conv.activation, sum);
    if (node_.inputs.size() == 1) return value;
    return apply_activation(to_, conv.final_activation, to_.op("Add", {value, in(1)}));
  }

  Value operator()(const Affine& affine) const {
    return to_.op("Add", {to_.op("Mul", {in(), per_channel(affine.scale)}), per_channel(affine.bias)});
  }

  Value operator()(const Activate& op) const { return apply_activation(to_, op.activation, in()); }

  Value operator()(const NormalizeChannels& op) const {
    using Kind = NormalizeChannels::Kind;
    const Value x = op.kind == Kind::shifted_exp ? to_.op("Sub", {in(), largest_channel(in())}) : in();
    const Value shares = to_.op(op.kind == Kind::relu ? "Relu" : "Exp", {x});
    const Value sum = to_.op("ReduceSum", {shares, to_.integers({kChannelAxis})}, {{"keepdims", 1}});
    return to_.op("Div", {shares, scale_and_shift(to_, sum, 1, op.epsilon)});
  }

  Value operator()(const Pool& pool) const {
    const bool max = pool.kind == Pool::Kind::max;
    Window window = pool.window;
    if (window == Window{{shape().h}, {shape().w}}) return to_.op(max ? "GlobalMaxPool" : "GlobalAveragePool", {in()});
    // ONNX Runtime refuses a border as wide as the window. No window reaches that far, since none is empty.
    for (WindowAxis* axis : {&window.y, &window.x}) axis->after = std::min(axis->after, axis->size - 1);
    std::vector<Attribute> attributes = window_attributes(window);
    if (!max) attributes.push_back({"count_include_pad", 0});
    return to_.op(max ? "MaxPool" : "AveragePool", {in()}, std::move(attributes));
  }

  Value operator()(const ChannelMax& op) const {
    // A last run that is short is filled from the first, which changes no maximum.
    const int rest = shape().c % op.channels;
    const Value whole =
        rest == 0 ? in() : join(to_, {in(), slice(to_, in(), kChannelAxis, rest, op.channels - rest)}, kChannelAxis);
    const int runs = (shape().c + op.channels - 1) / op.channels;
    const auto pixels = static_cast<std::int64_t>(shape().pixels());
    return shaped(largest_channel(reshape(to_, whole, {1, runs, op.channels, pixels})));
  }

  Value operator()(const Concat& /*unused*/) const {
    std::vector<Value> parts;
    for (const NodeId id : node_.inputs) parts.push_back(values_[id]);
    return join(to_, std::move(parts), kChannelAxis);
  }

  Value operator()(const Slice& op) const { return slice(to_, in(), kChannelAxis, op.first, op.channels); }

  Value operator()(const Add& add) const {
    const int channels = node_.shape.c;
    Value sum;
    for (std::size_t i = 0; i < node_.inputs.size(); ++i) {
      Value term = in(i);
      const int missing = channels - shape(i).c;
      if (missing < 0) term = slice(to_, term, kChannelAxis, 0, channels);
      if (missing > 0) term = to_.op("Pad", {term, to_.integers({0, 0, 0, 0, 0, missing, 0, 0})});
      if (!add.weights.empty()) {
        const float* weights = add.weights.data() + i * channels;
        term = to_.op("Mul", {term, per_channel(std::vector<float>(weights, weights + channels))});
      }
      sum = i == 0 ? term : to_.op("Add", {sum, term});
    }
    return apply_activation(to_, add.activation, sum);
  }

  Value operator()(const Multiply& op) const {
    return apply_activation(to_, op.activation, to_.op("Mul", {in(0), in(1)}));
  }

  Value operator()(const Upsample& upsample) const {
    const auto factor = static_cast<float>(upsample.factor);
    return to_.op("Resize", {in(), Value{}, to_.floats({4}, std::vector<float>{1, 1, factor, factor})},
                  {{"mode", "nearest"}, {"nearest_mode", "floor"}, {"coordinate_transformation_mode", "asymmetric"}});
  }

  Value operator()(const Shuffle& shuffle) const {
    const std::int64_t s = shuffle.stride;
    const std::vector<Attribute> block = {{"blocksize", shuffle.stride}};
    switch (shuffle.kind) {
      case ShuffleKind::space_to_depth: return to_.op("SpaceToDepth", {in()}, block);
      case ShuffleKind::depth_to_space: return to_.op("DepthToSpace", {in()}, block);
      case ShuffleKind::channels_last: return shaped(to_.op("Transpose", {in()}, {{"perm", Integers{0, 2, 3, 1}}}));
      case ShuffleKind::yolov2: break;
    }
    const Value misread = reshape(to_, in(), {1, shape().c / (s * s), shape().h * s, shape().w * s});
    return shaped(to_.op("SpaceToDepth", {misread}, block));
  }

  Value operator()(const Softmax& softmax) const {
    const auto run = static_cast<std::int64_t>(shape().size() / softmax.groups);
    const Value runs = reshape(to_, scale_and_shift(to_, in(), 1 / softmax.temperature), {1, softmax.groups, run});
    return shaped(to_.op("Softmax", {runs}, {{"axis", 2}}));
  }

  Value operator()(const Attention& op) const {
    const auto run = static_cast<std::int64_t>(shape().pixels() / op.areas);
    // Areas × heads × channels × pixels.
    const auto operand = [&](int index, const Attention::Channels& at, int channels) {
      std::vector<Value> heads;
      for (int head = 0; head < op.heads; ++head) {
        heads.push_back(slice(to_, in(index), kChannelAxis, at.first + head * at.head_stride, channels));
      }
      const Value all = reshape(to_, join(to_, std::move(heads), kChannelAxis), {op.heads, channels, op.areas, run});
      return transpose(all, {2, 0, 1, 3});
    };
    const Value products = to_.op("MatMul", {transpose(operand(0, op.queries, op.key_channels), {0, 1, 3, 2}),
                                             operand(1, op.keys, op.key_channels)});
    const Value shares = to_.op("Softmax", {scale_and_shift(to_, products, op.scale)}, {{"axis", 3}});
    const Value mixed = to_.op("MatMul", {operand(2, op.values, op.value_channels), transpose(shares, {0, 1, 3, 2})});
    return shaped(transpose(mixed, {1, 2, 0, 3}));
  }

 private:
  Value transpose(Value x, const Integers& order) const { return to_.op("Transpose", {x}, {{"perm", order}}); }
  Value in(std::size_t index = 0) const { return values_[node_.inputs[index]]; }
  const Shape& shape(std::size_t index = 0) const { return graph_.shape(node_.inputs[index]); }
  Value shaped(Value x) const { return reshape(to_, x, dims_of(node_.shape)); }
  Value per_channel(const Floats& values) const { return to_.floats({1, node_.shape.c, 1, 1}, values); }

  Value largest_channel(Value x) const {
    return to_.op("ReduceMax", {x}, {{"axes", Integers{kChannelAxis}}, {"keepdims", 1}});
  }

  Document& to_;
  const Graph& graph_;
  const Node& node_;
  const std::vector<Value>& values_;
};

}  // namespace

Document translate(const Graph& graph, const std::vector<std::string>& output_names, bool decode) {
  Document document;
  std::vector<Value> values;
  for (const Node& node : graph.nodes) {
    document.set_scope(concat(node.layer));
    values.push_back(std::visit(Translator(document, graph, node, values), node.op));
  }
  if (decode) output_boxes(document, graph, values);
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    document.output(output_names.at(i), values[graph.outputs[i]], dims_of(graph.shape(graph.outputs[i])));
  }
  return document;
}

}  // namespace detector::onnx
