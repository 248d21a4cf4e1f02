// The shape rules of the ops.
#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "graph/ops.h"

namespace detector {
namespace {

class ShapeRule {
 public:
  ShapeRule(const Op& op, const std::vector<Shape>& inputs) : op_(op), inputs_(inputs) {}

  void require(bool holds) const {
    if (holds) return;
    std::string shapes;
    for (const Shape& shape : inputs_) shapes += " " + describe(shape);
    throw std::invalid_argument(concat(describe(op_), " does not fit the inputs", shapes));
  }

  Shape operator()(const Input& input) const { return input.shape; }

  Shape operator()(const Constant& constant) const {
    require(inputs_.empty() && constant.values.size() == constant.shape.size());
    return constant.shape;
  }

  Shape operator()(const Conv& conv) const {
    require(inputs_.size() == 1 || inputs_.size() == 2);
    const Shape in = inputs_[0];
    const Window& window = conv.window;
    const auto filters = static_cast<std::size_t>(conv.filters);
    require(conv.groups > 0 && in.c % conv.groups == 0 && conv.filters % conv.groups == 0);
    require(conv.weights.size() == filters * (in.c / conv.groups) * window.taps());
    require(conv.scale.size() == filters && conv.bias.size() == filters);
    require(window.y.before == window.y.after && window.x.before == window.x.after);
    const Shape out = slide(window, conv.filters, in);
    require(inputs_.size() == 2 ? inputs_[1] == out : conv.final_activation == Activation::linear);
    return out;
  }

  Shape operator()(const Affine& affine) const {
    const auto channels = static_cast<std::size_t>(only().c);
    require(affine.scale.size() == channels && affine.bias.size() == channels);
    return only();
  }

  Shape operator()(const Activate& /*unused*/) const { return only(); }
  Shape operator()(const NormalizeChannels& /*unused*/) const { return only(); }

  Shape operator()(const Pool& pool) const {
    const Shape in = only();
    const Shape out = slide(pool.window, in.c, in);
    const auto never_empty = [](const WindowAxis& axis, int input, int output) {
      return axis.dilation == 1 && axis.before < axis.size && (output - 1) * axis.stride - axis.before < input;
    };
    require(never_empty(pool.window.y, in.h, out.h) && never_empty(pool.window.x, in.w, out.w));
    return out;
  }

  Shape operator()(const ChannelMax& max) const {
    require(max.channels <= only().c);
    return {max.channels, only().h, only().w};
  }

  Shape operator()(const Concat& /*unused*/) const {
    require_same_map();
    Shape out{0, inputs_[0].h, inputs_[0].w};
    for (const Shape& in : inputs_) out.c += in.c;
    return out;
  }

  Shape operator()(const Slice& slice) const {
    require(slice.first >= 0 && slice.first + slice.channels <= only().c);
    return {slice.channels, only().h, only().w};
  }

  Shape operator()(const Add& add) const {
    require_same_map();
    require(add.weights.empty() || add.weights.size() == inputs_.size() * inputs_[0].c);
    return inputs_[0];
  }

  Shape operator()(const Multiply& /*unused*/) const {
    require(inputs_.size() == 2);
    const Shape out = inputs_[0];
    require(inputs_[1] == out || inputs_[1] == Shape{out.c, 1, 1} || inputs_[1] == Shape{1, out.h, out.w});
    return out;
  }

  Shape operator()(const Upsample& upsample) const {
    return {only().c, only().h * upsample.factor, only().w * upsample.factor};
  }

  Shape operator()(const Shuffle& shuffle) const {
    const Shape in = only();
    const int s = shuffle.stride;
    if (shuffle.kind == ShuffleKind::channels_last) return in;
    require(s > 0 && (shuffle.kind == ShuffleKind::space_to_depth || in.c % (s * s) == 0));
    if (shuffle.kind == ShuffleKind::depth_to_space) return {in.c / (s * s), in.h * s, in.w * s};
    require(in.h % s == 0 && in.w % s == 0);
    return {in.c * s * s, in.h / s, in.w / s};
  }

  Shape operator()(const Softmax& softmax) const {
    require(softmax.groups > 0 && only().size() % softmax.groups == 0 && softmax.temperature > 0);
    return only();
  }

  Shape operator()(const Attention& op) const {
    require(inputs_.size() == 3);
    require_same_map();
    require(op.heads > 0 && op.key_channels > 0 && op.areas > 0 && inputs_[0].pixels() % op.areas == 0);
    const auto fits = [&op](const Attention::Channels& at, int channels, const Shape& in) {
      return at.first >= 0 && at.head_stride >= 0 && at.first + (op.heads - 1) * at.head_stride + channels <= in.c;
    };
    require(fits(op.queries, op.key_channels, inputs_[0]) && fits(op.keys, op.key_channels, inputs_[1]) &&
            fits(op.values, op.value_channels, inputs_[2]));
    return {op.heads * op.value_channels, inputs_[0].h, inputs_[0].w};
  }

 private:
  Shape only() const {
    require(inputs_.size() == 1);
    return inputs_[0];
  }

  void require_same_map() const {
    require(!inputs_.empty() && std::all_of(inputs_.begin(), inputs_.end(), [this](const Shape& in) {
      return in.h == inputs_[0].h && in.w == inputs_[0].w;
    }));
  }

  Shape slide(const Window& window, int channels, const Shape& in) const {
    for (const WindowAxis& axis : {window.y, window.x}) {
      require(axis.size > 0 && axis.stride > 0 && axis.dilation > 0 && axis.before >= 0 && axis.after >= 0);
    }
    return {channels, window.y.positions(in.h), window.x.positions(in.w)};
  }

  const Op& op_;
  const std::vector<Shape>& inputs_;
};

}  // namespace

Shape output_shape(const Op& op, const std::vector<Shape>& inputs) {
  const ShapeRule rule(op, inputs);
  const Shape shape = std::visit(rule, op);
  rule.require(shape.c > 0 && shape.h > 0 && shape.w > 0);
  return shape;
}

}  // namespace detector
