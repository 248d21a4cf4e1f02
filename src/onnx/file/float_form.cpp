// Three forms are in use. QDQ puts QuantizeLinear and DequantizeLinear around float operators. Dynamic quantisation
// feeds ConvInteger from DynamicQuantizeLinear, and multiplies by the scales afterwards. QLinear operators take each
// operand with its scale and zero point.
#include "onnx/file/float_form.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>

#include "detector/error.h"

namespace detector::onnx {
namespace {

Array scalar(float value) { return {ElementType::float32, {}, LazyFloats(std::vector<float>{value})}; }

/// `formula(value, scale, zero)` of each value. There is one scale and zero point, or one for each index of `axis`.
template <class Formula>
LazyFloats by_channel(const Array& values, const Floats& scales, const Floats& zeros, std::int64_t axis,
                      Formula formula) {
  const std::size_t channels = std::max(scales.size(), zeros.size());
  std::size_t run = std::max<std::int64_t>(values.size(), 1);
  if (axis < 0) axis += values.rank();
  if (channels != 1) {
    if (axis < 0 || axis >= values.rank() || channels != static_cast<std::size_t>(values.dims()[axis])) {
      throw Unfit("its ", channels, " scales fit no axis of ", describe_dims(values.dims()));
    }
    run = std::max<std::int64_t>(element_count({values.dims().begin() + axis + 1, values.dims().end()}), 1);
  }
  if (scales.empty() || zeros.empty()) throw Unfit("it lacks a scale or a zero point");
  return LazyFloats(values.size(), [=, stored = values.lazy_reals()](std::size_t first, std::size_t count) {
    const Floats piece = stored.read(first, count);
    std::vector<float> result(count);
    for (std::size_t at = 0; at < count;) {
      const std::size_t row = (first + at) / run;
      const float scale = scales[row % scales.size()];
      const float zero = zeros[row % zeros.size()];
      for (const std::size_t end = std::min(count, (row + 1) * run - first); at < end; ++at)
        result[at] = formula(piece[at], scale, zero);
    }
    return Floats(std::move(result));
  });
}

class FloatForm {
 public:
  explicit FloatForm(ModelFile& model) : model_(model), first_added_(static_cast<ValueId>(model.values.size())) {
    std::vector<ValueId> convolved;
    for (const Operator& op : model.operators) {
      if (op.type.find("Conv") != std::string::npos) convolved.push_back(op.outputs[0]);
    }
    before_convolution_ = model.ancestors(convolved);
  }

  /// Returns whether it is one of the quantised operators.
  bool rewrite(Operator& op) {
    constexpr std::string_view kVendor = "com.microsoft.";
    const std::string type = op.type.rfind(kVendor, 0) == 0 ? op.type.substr(kVendor.size()) : op.type;
    if (type == "QuantizeLinear") {
      quantize(op);
    } else if (type == "DequantizeLinear") {
      dequantize(op);
    } else if (type == "DynamicQuantizeLinear" && op.outputs.size() == 3) {
      for (const int index : {1, 2}) {
        if (op.outputs[index] != kAbsent) model_.values[op.outputs[index]] = {"", scalar(index == 1 ? 1 : 0)};
      }
      op.outputs.resize(1);
      become(op, "Identity", {op.input(0)});
    } else if (type == "ConvInteger" || type == "MatMulInteger") {
      const bool conv = type == "ConvInteger";
      become(op, conv ? "Conv" : "MatMul",
             {dequantized(op.input(0), reals(kAbsent, 1), op.input(2), -2),
              dequantized(op.input(1), reals(kAbsent, 1), op.input(3), conv ? 0 : -1)});
    } else {
      return type.rfind("QLinear", 0) == 0 && rewrite_linear(op, type.substr(std::string_view("QLinear").size()));
    }
    return true;
  }

 private:
  static void become(Operator& op, std::string type, std::vector<ValueId> inputs) {
    op.type = std::move(type);
    op.inputs = std::move(inputs);
  }

  /// Exporters pass shared constants through Identity, and the scales of FP16 models through Cast.
  const Array* constant(ValueId value) const {
    constexpr int kMostSteps = 8;
    for (int step = 0; step < kMostSteps && model_.constant(value) == nullptr; ++step) {
      const Operator* op = model_.producer_of(value);
      if (op == nullptr || (op->type != "Identity" && op->type != "Cast")) break;
      value = op->input(0);
    }
    return model_.constant(value);
  }

  Floats reals(ValueId value, float if_absent) {
    constexpr std::int64_t kMostScales = std::int64_t{1} << 24;
    if (value == kAbsent) return std::vector<float>{if_absent};
    if (constant(value) == nullptr) throw Unfit("its scale or zero point is not a constant");
    if ((scales_ += constant(value)->size()) > kMostScales) throw Unfit("the file has over ", kMostScales, " scales");
    return constant(value)->reals();
  }

  ValueId add_constant(Array array) {
    model_.values.push_back({"", std::move(array)});
    return static_cast<ValueId>(model_.values.size()) - 1;
  }

  /// Any other tensor than a constant holds its real values already.
  ValueId dequantized(ValueId value, const Floats& scales, ValueId zero_point, std::int64_t axis) {
    const Array* stored = constant(value);
    if (stored == nullptr) return value;
    if (has_fraction(stored->type())) throw Unfit("its weights are not integers");
    const auto formula = [](float number, float scale, float zero) { return (number - zero) * scale; };
    return add_constant(
        {ElementType::float32, stored->dims(), by_channel(*stored, scales, reals(zero_point, 0), axis, formula)});
  }

  /// The input at that place, which its scale and zero point follow.
  ValueId operand(const Operator& op, std::size_t place, std::int64_t axis = 0) {
    if (constant(op.input(place)) == nullptr) return op.input(place);
    return dequantized(op.input(place), reals(op.input(place + 1), 1), op.input(place + 2), axis);
  }

  float lowest(ValueId zero_point) const {
    const Array* zero = constant(zero_point);
    const ElementType type = zero == nullptr ? ElementType::uint8 : zero->type();
    return type == ElementType::int8 ? -128.F : type == ElementType::int16 ? -32768.F : 0.F;
  }

  /// Quantisers leave out a ReLU or a ReLU6 when the rounding that follows it cuts off the same values. This gives the
  /// upper end of the one that `op` may have had, from the scale and zero point of its output.
  std::optional<float> implied_clip(const Operator& op, ValueId scale, ValueId zero_point) const {
    const bool may_have =
        op.type == "Conv" || op.type == "ConvTranspose" || op.type == "Add" || op.type == "BatchNormalization";
    const Array* zero = constant(zero_point);
    const Array* step = constant(scale);
    if (!may_have || !before_convolution_[&op - model_.operators.data()] || zero == nullptr || step == nullptr ||
        zero->size() != 1 || step->size() != 1 || zero->reals()[0] != lowest(zero_point)) {
      return std::nullopt;
    }
    return std::abs(step->reals()[0] * (is_real(zero->type()) ? 255.F : 65535.F) - 6) < 1e-3F ? 6 : INFINITY;
  }

  void dequantize(Operator& op) {
    const auto is_operand = [&op](const DeclaredInput& input) { return input.value == op.input(0); };
    if (std::none_of(model_.inputs.begin(), model_.inputs.end(), is_operand)) {
      return become(op, "Identity", {operand(op, 0, op.integer("axis", 1))});
    }
    // The picture does come as integers.
    const Floats zeros = reals(op.input(2), 0);
    if (zeros.size() != 1 || zeros[0] != 0) throw Unfit("the picture's zero point is not 0");
    become(op, "Mul", {op.input(0), op.input(1)});
  }

  void quantize(Operator& op) {
    const Array* weights = constant(op.input(0));
    if (weights == nullptr) {
      const Operator* before = model_.producer_of(op.input(0));
      const std::optional<float> top =
          before == nullptr ? std::nullopt : implied_clip(*before, op.input(1), op.input(2));
      become(op, top ? "Clip" : "Identity", {op.input(0)});
      op.attributes["min"].reals = {0};
      op.attributes["max"].reals = {top.value_or(0)};
      return;
    }
    // Each would wrap the one before it, without end.
    for (ValueId value = op.input(0); value != kAbsent;) {
      if (value >= first_added_) throw Unfit("its weights have been quantised before");
      const Operator* before = model_.producer_of(value);
      value = before == nullptr ? kAbsent : before->input(0);
    }
    // Training with quantisation keeps float weights, but has learnt with rounded ones.
    const Array* zero_point = constant(op.input(2));
    const bool wide = zero_point != nullptr && !is_real(zero_point->type());
    const float low = lowest(op.input(2));
    const auto formula = [low, high = low + (wide ? 65535.F : 255.F)](float number, float scale, float zero) {
      return std::clamp(std::nearbyint(number / scale) + zero, low, high);
    };
    const LazyFloats rounded =
        by_channel(*weights, reals(op.input(1), 1), reals(op.input(2), 0), op.integer("axis", 1), formula);
    become(op, "Identity", {add_constant({wide ? ElementType::int16 : ElementType::int8, weights->dims(), rounded})});
  }

  bool rewrite_linear(Operator& op, const std::string& type) {
    const std::size_t count = op.inputs.size();
    if (op.integer("channels_last", 0) != 0) return false;
    const ValueId output_scale = op.input(6);
    const ValueId output_zero = op.input(7);
    if (type == "Conv") {
      std::vector<ValueId> inputs = {op.input(0), operand(op, 3)};
      if (op.input(8) != kAbsent) {
        const Floats of_input = reals(op.input(1), 1);
        const Floats of_weights = reals(op.input(4), 1);
        std::vector<float> scales(of_weights.begin(), of_weights.end());
        for (float& scale : scales) scale *= of_input.empty() ? 0 : of_input[0];
        inputs.push_back(dequantized(op.input(8), std::move(scales), kAbsent, 0));
      }
      become(op, type, inputs);
    } else if (type == "Add" || type == "Mul" || type == "MatMul") {
      become(op, type, {operand(op, 0), operand(op, 3, -1)});
    } else if (type == "Concat") {
      std::vector<ValueId> inputs;
      for (std::size_t place = 2; place < count; place += 3) inputs.push_back(operand(op, place));
      become(op, type, inputs);
    } else if (type == "Sigmoid" || type == "LeakyRelu" || type == "Softmax" || type == "AveragePool" ||
               type == "GlobalAveragePool") {
      become(op, type, {operand(op, 0)});
    } else {
      return false;
    }
    if (const std::optional<float> top = implied_clip(op, output_scale, output_zero))
      op.attributes[kClipAttribute].reals = {*top};
    return true;
  }

  ModelFile& model_;
  ValueId first_added_;
  std::vector<bool> before_convolution_;  // For each operator; a convolution counts too.
  std::int64_t scales_ = 0;
};

}  // namespace

bool to_float_form(ModelFile& model) {
  FloatForm form(model);
  bool changed = false;
  const std::vector<bool> needed = model.ancestors(model.outputs);
  for (Operator& op : model.operators) {
    if (!needed[&op - model.operators.data()]) continue;
    try {
      changed = form.rewrite(op) || changed;
    } catch (const Unfit& unfit) {
      throw Error({model.path}, concat("the node ", op.describe(), " cannot be run: ", unfit.what()),
                  "use the model as it was before it was quantised");
    }
  }
  return changed;
}

}  // namespace detector::onnx
