#include "onnx/lowering/folding.h"

#include "detector/error.h"

namespace detector::onnx {

namespace {

/// They are all kept.
constexpr std::int64_t kMostFoldedValues = std::int64_t{1} << 28;

}  // namespace

void fail_at(const ModelFile& file, const Operator& op, const std::string& cause) {
  throw Error({file.path}, concat("the node ", op.describe(), " cannot be run: ", cause),
              "export the model again with its own framework's defaults; docs/onnx.md lists what runs");
}

Folding::Folding(const ModelFile& model, const Array& input, std::int64_t most_work)
    : file(model), evaluator(model.opset, most_work), runs_(model.ancestors(model.outputs)) {
  arrays_.reserve(file.values.size());
  for (const FileValue& value : file.values) arrays_.push_back(value.constant);
  arrays_[file.inputs.front().value] = input;
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    if (!runs_[index]) continue;
    fold(file.operators[index]);
    runs_[index] = constant(file.operators[index].outputs[0]) == nullptr;
  }
}

void Folding::fold(const Operator& op) {
  std::vector<const Array*> inputs;
  for (const ValueId input : op.inputs) {
    inputs.push_back(find(input));
    if (input != kAbsent && inputs.back() == nullptr) return;
  }
  try {
    const std::vector<Array> outputs = evaluator.run(op, inputs);
    if (evaluator.allocated() > kMostFoldedValues) {
      throw OverLimit(concat("it computes constants of more than ", kMostFoldedValues, " values"));
    }
    for (std::size_t i = 0; i < op.outputs.size(); ++i) {
      if (op.outputs[i] != kAbsent) arrays_[op.outputs[i]] = outputs[i];
    }
  } catch (const UnknownShape&) {
    return;  // That is as it should be in NMS, and is found out later anywhere else.
  } catch (const Unfit& unfit) {
    fail_at(file, op, unfit.what());
  }
}

const Array* Folding::find(ValueId value) const {
  if (value == kAbsent) return nullptr;
  const std::optional<Array>& found = arrays_[value];
  return found ? &*found : nullptr;
}

const Array& Folding::array(ValueId value) const {
  if (value == kAbsent) throw Unfit("it lacks an input");
  if (find(value) == nullptr) throw UnknownShape();
  return *find(value);
}

const Array* Folding::constant(ValueId value) const {
  const Array* found = find(value);
  return found != nullptr && found->known() ? found : nullptr;
}

std::optional<float> Folding::scalar(ValueId value) const {
  const Array* found = constant(value);
  return found != nullptr && found->size() == 1 ? std::optional(found->reals()[0]) : std::nullopt;
}

Integers Folding::list(const Operator& op, const char* attribute, std::size_t input) const {
  return op.input(input) == kAbsent ? op.integers(attribute) : array(op.input(input)).integers();
}

}  // namespace detector::onnx
