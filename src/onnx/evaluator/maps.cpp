// The operators on feature maps. The back ends compute them, so here most have only a shape.
#include <algorithm>
#include <cmath>

#include "onnx/evaluator/call.h"
#include "onnx/evaluator/windows.h"

namespace detector::onnx {
namespace {

using Int = std::int64_t;

constexpr Int kMaxWindow = 16384;

const Integers& map_dims(const Integers& dims) {
  if (dims.size() != 4) throw Unfit("it needs four axes, but has ", describe_dims(dims));
  return dims;
}

std::vector<int> window_setting(const Operator& op, const char* attribute, const Integers& otherwise, Int least) {
  const Integers given = op.integers(attribute, otherwise);
  const auto unfit = [least](Int value) { return value < least || value > kMaxWindow; };
  if (given.size() != otherwise.size() || std::any_of(given.begin(), given.end(), unfit)) {
    throw Unfit("its ", attribute, " are not ", otherwise.size(), " numbers from ", least, " to ", kMaxWindow);
  }
  return {given.begin(), given.end()};
}

/// Without auto_pad and ceil_mode.
Window stated_window(const Operator& op, const Integers& weights) {
  const Integers kernel = weights.empty() ? Integers{0, 0} : Integers{map_dims(weights)[2], weights[3]};
  const std::vector<int> sizes = window_setting(op, "kernel_shape", kernel, 1);
  if (!weights.empty() && (sizes[0] != kernel[0] || sizes[1] != kernel[1]))
    throw Unfit("its kernel_shape does not fit its weights");
  const std::vector<int> strides = window_setting(op, "strides", {1, 1}, 1);
  const std::vector<int> pads = window_setting(op, "pads", {0, 0, 0, 0}, 0);
  const std::vector<int> dilations = window_setting(op, "dilations", {1, 1}, 1);
  return {{sizes[0], strides[0], pads[0], pads[2], dilations[0]},
          {sizes[1], strides[1], pads[1], pads[3], dilations[1]}};
}

/// Shares a border between the two ends of an axis, if auto_pad asks for that.
void pad_automatically(const Operator& op, WindowAxis& axis, int border) {
  const std::string mode = op.text("auto_pad", "NOTSET");
  if (mode != "SAME_UPPER" && mode != "SAME_LOWER") return;
  axis.before = mode == "SAME_UPPER" ? border / 2 : border - border / 2;
  axis.after = border - axis.before;
}

Array slid(const Call& call, const Integers& weights) {
  const Integers& in = map_dims(call.in().dims());
  const Window window = window_of(call.op, in, weights);
  return {ElementType::float32,
          {in[0], weights.empty() ? in[1] : weights[0], window.y.positions(static_cast<int>(in[2])),
           window.x.positions(static_cast<int>(in[3]))}};
}

// It computes the pointwise ones, as DFL's sum is.
Outputs convolve(const Call& call) {
  const Integers& in = map_dims(call.in().dims());
  const Integers& weights = map_dims(call.in(1).dims());
  const Array shape = slid(call, weights);
  if (!call.known() || !(window_of(call.op, in, weights) == Window{}) || weights[1] != in[1]) return {shape};
  const Floats bias = call.has(2) ? call.setting(2).reals() : Floats();
  if (call.has(2) && call.in(2).size() != weights[0]) throw Unfit("it needs a bias for each filter");
  std::vector<float> out = call.allocate<float>(shape.dims());
  call.spend(shape.size() * in[1]);
  const Floats x = call.in().reals();
  const Floats factors = call.setting(1).reals();
  const Int pixels = in[2] * in[3];
  for (Int plane = 0; plane * pixels < shape.size(); ++plane) {
    const Int filter = plane % weights[0];
    float* sums = out.data() + plane * pixels;
    std::fill_n(sums, pixels, bias.empty() ? 0 : bias[filter]);
    for (Int c = 0; c < in[1]; ++c) {
      const float* values = x.data() + (plane / weights[0] * in[1] + c) * pixels;
      for (Int pixel = 0; pixel < pixels; ++pixel) sums[pixel] += factors[filter * in[1] + c] * values[pixel];
    }
  }
  return {make_array(shape.type(), shape.dims(), std::move(out))};
}

Outputs convolve_transposed(const Call& call) {
  const Integers& in = map_dims(call.in().dims());
  const auto [y, x] = transposed_window_of(call.op, in, call.in(1).dims());
  const auto side = [](const WindowAxis& axis, Int input) {
    return (input - 1) * axis.stride + axis.extent() - axis.before - axis.after;
  };
  const Int filters = element_count({call.in(1).dims()[1], call.op.integer("group", 1)});
  return {Array(ElementType::float32, {in[0], filters, side(y, in[2]), side(x, in[3])})};
}

Outputs pool(const Call& call) { return {slid(call, {})}; }

Outputs pool_globally(const Call& call) {
  const Integers& in = map_dims(call.in().dims());
  return {Array(call.in().type(), {in[0], in[1], 1, 1})};
}

Outputs resize(const Call& call) {
  Integers dims = call.in().dims();
  const std::size_t scales_at = call.count() == 2 ? 1 : 2;
  const bool sized = call.has(3) && call.in(3).size() > 0;
  const Floats given = call.setting(sized ? 3 : scales_at).reals();
  const Integers axes = call.op.integers("axes", {0, 1, 2, 3});
  if (given.size() != axes.size()) throw Unfit("it needs a size or scale for each axis");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Int& side = dims[wrapped(axes[i], call.in().rank())];
    side = truncated(sized ? given[i] : static_cast<float>(side) * given[i]);
  }
  return {Array(call.in().type(), dims)};
}

Outputs same_shape(const Call& call) { return {Array(call.in().type(), call.in().dims())}; }

}  // namespace

Window window_of(const Operator& op, const Integers& input, const Integers& weights) {
  Window window = stated_window(op, weights);
  for (const auto& [axis, side] : {std::pair{&window.y, map_dims(input)[2]}, std::pair{&window.x, input[3]}}) {
    const Int cells = (side + axis->stride - 1) / axis->stride;
    pad_automatically(op, *axis,
                      static_cast<int>(std::max<Int>((cells - 1) * axis->stride + axis->extent() - side, 0)));
    const Int room = side + axis->before + axis->after - axis->extent();
    const Int rest = room % axis->stride;
    // A window that would start in the border is left out.
    if (op.integer("ceil_mode", 0) != 0 && rest > 0 && room - rest + axis->stride < side + axis->before) {
      axis->after += axis->stride - static_cast<int>(rest);
    }
  }
  return window;
}

Window transposed_window_of(const Operator& op, const Integers& input, const Integers& weights) {
  map_dims(input);
  if (op.attributes.count("output_shape") != 0) throw Unfit("output_shape is not supported");
  Window window = stated_window(op, map_dims(weights));
  const std::vector<int> extra = window_setting(op, "output_padding", {0, 0}, 0);
  for (const auto& [axis, more] : {std::pair{&window.y, extra[0]}, std::pair{&window.x, extra[1]}}) {
    pad_automatically(op, *axis, std::max(axis->extent() + more - axis->stride, 0));
    axis->after -= more;
  }
  return window;
}

const OperatorTable& map_operators() {
  static const OperatorTable table = {
      {"AveragePool", pool},
      {"BatchNormalization", same_shape},
      {"Conv", convolve},
      {"ConvTranspose", convolve_transposed},
      {"GlobalAveragePool", pool_globally},
      {"GlobalMaxPool", pool_globally},
      {"MaxPool", pool},
      {"Resize", resize},
      {"Upsample", resize},
  };
  return table;
}

}  // namespace detector::onnx
