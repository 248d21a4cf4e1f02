// Convolutions, pools, borders and upsampling.
#include "onnx/evaluator/windows.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "onnx/lowering/lowering.h"

namespace detector::onnx {
namespace {

using Int = std::int64_t;

Conv with_bias(const Lowering& to, const Operator& op, Int filters) {
  Conv conv;
  conv.filters = shape_of({1, filters, 1, 1}).c;
  conv.scale = std::vector<float>(filters, 1);
  conv.bias = op.input(2) == kAbsent ? Floats(std::vector<float>(filters, 0)) : to.folding.array(op.input(2)).reals();
  return conv;
}

/// Our convolutions have equal borders, so the narrower one is widened, and zeros in the window make up for that.
NodeId add_conv(Lowering& to, Conv conv, NodeId input) {
  const Window narrow = conv.window;
  Window& wide = conv.window;
  for (WindowAxis* axis : {&wide.y, &wide.x}) {
    const int more = std::abs(axis->before - axis->after);
    if (more % axis->dilation != 0) throw Unfit("uneven borders are not supported with that dilation");
    axis->size += more / axis->dilation;
    axis->before = axis->after = std::max(axis->before, axis->after);
  }
  if (wide == narrow) return to.add(std::move(conv), {input});
  const Floats weights = conv.weights.read();
  const Int kernels = static_cast<Int>(weights.size()) / narrow.taps();
  const Int size = element_count({kernels, wide.y.size, wide.x.size});
  to.folding.evaluator.allocate(size);
  std::vector<float> widened(size);
  const int top = (wide.y.before - narrow.y.before) / wide.y.dilation;
  const int left = (wide.x.before - narrow.x.before) / wide.x.dilation;
  for (Int row = 0; row < kernels * narrow.y.size; ++row) {
    const Int wide_row = row / narrow.y.size * wide.y.size + row % narrow.y.size + top;
    std::copy_n(weights.data() + row * narrow.x.size, narrow.x.size, widened.begin() + wide_row * wide.x.size + left);
  }
  conv.weights = std::move(widened);
  return to.add(std::move(conv), {input});
}

/// The mean of each window, with zeros for the border.
NodeId add_mean(Lowering& to, const Window& window, NodeId input) {
  const int channels = to.shape(input).c;
  const Int size = element_count({channels, window.y.size, window.x.size});
  to.folding.evaluator.allocate(size);
  const std::vector<float> scale(channels, 1 / static_cast<float>(window.taps()));
  return add_conv(to, {channels, channels, window, std::vector<float>(size, 1), scale, std::vector<float>(channels, 0)},
                  input);
}

/// Whether output position p of a nearest-neighbour Resize takes input position p / factor, for all p.
bool repeats_pixels(const Operator& op, Int opset, int input, int factor) {
  const bool old = op.type == "Upsample" || opset < 11;
  const std::string mapping = op.text("coordinate_transformation_mode", old ? "asymmetric" : "half_pixel");
  const std::string rounding = op.text("nearest_mode", old ? "floor" : "round_prefer_floor");
  const int output = input * factor;
  for (int position = 0; position < output; ++position) {
    double at = (position + 0.5) / factor - 0.5;
    if (mapping == "asymmetric") {
      at = static_cast<double>(position) / factor;
    } else if (mapping == "tf_half_pixel_for_nn") {
      at += 0.5;
    } else if (mapping == "align_corners") {
      at = static_cast<double>(position) * (input - 1) / std::max(output - 1, 1);
    } else if (mapping.find("half_pixel") == std::string::npos) {
      return false;
    }
    const double nearest = rounding == "floor"               ? std::floor(at)
                           : rounding == "ceil"              ? std::ceil(at)
                           : rounding == "round_prefer_ceil" ? std::floor(at + 0.5)
                                                             : std::ceil(at - 0.5);
    if (std::clamp(static_cast<int>(nearest), 0, input - 1) != position / factor) return false;
  }
  return true;
}

}  // namespace

NodeId lower_conv(Lowering& to, const Operator& op) {
  const NodeId input = to.map(op.input(0));
  const Array& weights = to.folding.array(op.input(1));
  Conv conv = with_bias(to, op, weights.dims()[0]);
  conv.groups = static_cast<int>(std::clamp<Int>(op.integer("group", 1), 0, conv.filters + 1));
  conv.window = window_of(op, to.folding.dims(op.input(0)), weights.dims());
  conv.weights = weights.lazy_reals();
  return add_conv(to, std::move(conv), input);
}

// Each place within a stride × stride block of the output is a small convolution of its own.
NodeId lower_transposed_conv(Lowering& to, const Operator& op) {
  const NodeId input = to.map(op.input(0));
  const Array& weights = to.folding.array(op.input(1));
  const Window window = transposed_window_of(op, to.folding.dims(op.input(0)), weights.dims());
  const WindowAxis axis = window.y;
  const int s = axis.stride;
  if (!(window.x == axis) || axis.dilation != 1 || op.integer("group", 1) != 1 ||
      axis.size - axis.before - axis.after != s || weights.dims()[0] != to.shape(input).c) {
    throw Unfit("only one that is square and ungrouped, and multiplies the size by its stride, is supported");
  }
  const Int channels = weights.dims()[0];
  const Int filters = weights.dims()[1];
  const int reach = std::max(s - 1 + axis.before, axis.size - 1 - axis.before) / s;
  const int size = 2 * reach + 1;
  Conv conv = with_bias(to, op, filters);
  if (conv.bias.size() != static_cast<std::size_t>(filters)) throw Unfit("it needs a bias for each filter");
  conv.filters = shape_of({1, element_count({filters, s, s}), 1, 1}).c;
  conv.window = square_window(size, 1, reach);
  to.folding.evaluator.allocate(element_count({conv.filters, channels, size, size}));
  const Floats given = weights.reals();
  std::vector<float> spread;
  std::vector<float> bias;
  for (int filter = 0; filter < conv.filters; ++filter) {
    const auto place = static_cast<int>(filter / filters);
    bias.push_back(conv.bias[filter % filters]);
    for (Int c = 0; c < channels; ++c) {
      const float* kernel = given.data() + (c * filters + filter % filters) * axis.size * axis.size;
      for (int tap = 0; tap < size * size; ++tap) {
        const int y = place / s + axis.before - (tap / size - reach) * s;
        const int x = place % s + axis.before - (tap % size - reach) * s;
        spread.push_back(std::min(y, x) >= 0 && std::max(y, x) < axis.size ? kernel[y * axis.size + x] : 0);
      }
    }
  }
  conv.weights = std::move(spread);
  conv.scale = std::vector<float>(conv.filters, 1);
  conv.bias = std::move(bias);
  const NodeId blocks = to.add(std::move(conv), {input});
  return s == 1 ? blocks : to.add(Shuffle{ShuffleKind::depth_to_space, s}, {blocks});
}

NodeId lower_pool(Lowering& to, const Operator& op) {
  const NodeId input = to.map(op.input(0));
  const Pool::Kind kind = op.type.find("Max") != std::string::npos ? Pool::Kind::max : Pool::Kind::mean;
  if (op.type.rfind("Global", 0) == 0) return to.add(Pool{kind, {{to.shape(input).h}, {to.shape(input).w}}}, {input});
  const Window window = window_of(op, to.folding.dims(op.input(0)), {});
  Operator floored = op;
  floored.attributes.erase("ceil_mode");
  const Window stated = window_of(floored, to.folding.dims(op.input(0)), {});
  const bool has_border = stated.y.before + stated.y.after + stated.x.before + stated.x.after > 0;
  if (kind == Pool::Kind::max || op.integer("count_include_pad", 0) == 0 || !has_border)
    return to.add(Pool{kind, window}, {input});
  if (!(window == stated)) throw Unfit("ceil_mode is not supported together with count_include_pad");
  return add_mean(to, window, input);
}

NodeId lower_pad(Lowering& to, const Operator& op) {
  NodeId node = to.map(op.input(0));
  const Integers pads = to.folding.list(op, "pads", 1);
  const float fill = op.input(2) == kAbsent ? op.real("value", 0) : to.folding.scalar(op.input(2)).value_or(1);
  const Shape out = shape_of(to.folding.dims(op.outputs[0]));
  if (fill != 0 || pads[1] != 0 || *std::min_element(pads.begin(), pads.end()) < 0) {
    throw Unfit("only borders of zeros, around a map or after its channels, are supported");
  }
  if (out.pixels() != to.shape(node).pixels()) {
    const auto axis = [&pads](int index) {
      return WindowAxis{1, 1, static_cast<int>(pads[index]), static_cast<int>(pads[index + 4])};
    };
    node = add_mean(to, {axis(2), axis(3)}, node);
  }
  while (to.shape(node).c < out.c) {
    const NodeId some = to.add(Slice{0, std::min(to.shape(node).c, out.c - to.shape(node).c)}, {node});
    node = to.add(Concat{}, {node, to.affine(some, 0, 0)});
  }
  return node;
}

NodeId lower_resize(Lowering& to, const Operator& op) {
  const NodeId input = to.map(op.input(0));
  const Shape in = to.shape(input);
  const Shape out = shape_of(to.folding.dims(op.outputs[0]));
  if (out == in) return input;
  const int factor = out.h / in.h;
  const Int opset = to.file.opset;
  const Array* scales = to.folding.constant(op.input(op.inputs.size() == 2 ? 1 : 2));
  const Floats given = scales == nullptr ? Floats() : scales->reals();
  const bool whole = std::all_of(given.begin(), given.end(), [](float scale) { return scale == std::floor(scale); });
  if (op.text("mode", "nearest") != "nearest" || !whole || out != Shape{in.c, in.h * factor, in.w * factor} ||
      !repeats_pixels(op, opset, in.h, factor) || !repeats_pixels(op, opset, in.w, factor)) {
    throw Unfit("only enlarging by a whole factor, with each pixel repeated, is supported");
  }
  return to.add(Upsample{factor}, {input});
}

}  // namespace detector::onnx
