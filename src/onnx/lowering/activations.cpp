#include "onnx/lowering/activations.h"

#include <algorithm>
#include <cmath>

namespace detector::onnx {
namespace {

/// More than the operators in any spelling of an activation that have a map of their own.
constexpr std::size_t kMostTraces = 8;

/// On both sides of every corner that an activation has, and far out, where a wide Clip shows.
const Array& sample_points() {
  static const Array points = [] {
    std::vector<float> values = {0};
    for (const float x : {0.01F, 0.1F, 0.3F, 0.55F, 0.8F, 0.97F, 1.05F, 1.4F,  1.9F, 2.1F,  2.6F,  2.95F, 3.1F,
                          3.9F,  4.2F, 5.3F, 5.9F,  6.1F, 7.5F,  9.2F,  13.4F, 21.F, 50.5F, 300.F, 6e4F}) {
      values.insert(values.end(), {x, -x});
    }
    const auto count = static_cast<std::int64_t>(values.size());
    return Array(ElementType::float32, {count}, LazyFloats(std::move(values)));
  }();
  return points;
}

std::optional<Activation> activation_with(const Array& samples) {
  // Constants that were rounded to FP16 differ by this much.
  constexpr float kTolerance = 4e-4F;
  const Floats points = sample_points().reals();
  const Floats values = samples.reals();
  for (int index = 0; index < kActivationCount; ++index) {
    const auto activation = static_cast<Activation>(index);
    const auto agrees = [activation](float x, float y) {
      const float expected = activate(activation, x);
      return std::abs(y - expected) <= 1e-6F + (activation == Activation::linear ? 0 : kTolerance * std::abs(expected));
    };
    if (std::equal(points.begin(), points.end(), values.begin(), values.end(), agrees)) return activation;
  }
  return std::nullopt;
}

}  // namespace

ActivationFinder::Traces ActivationFinder::traces_of(ValueId value) const {
  const auto found = traces_.find(value);
  Traces traces = found == traces_.end() ? Traces() : found->second;
  if (to_.is_map(value)) traces.insert_or_assign(to_.body.maps[value], sample_points());
  while (traces.size() > kMostTraces) traces.erase(traces.begin());
  return traces;
}

std::optional<ActivationFinder::Match> ActivationFinder::follow(const Operator& op) {
  const Array* result = to_.folding.find(op.outputs[0]);
  if (result == nullptr || result->rank() != 4) return std::nullopt;
  std::vector<Traces> of_inputs;
  Traces sources;
  for (const ValueId input : op.inputs) {
    of_inputs.push_back(traces_of(input));
    if (sources.empty()) sources = of_inputs.back();
  }
  std::optional<Match> match;
  for (const auto& [source, unused] : sources) {
    std::vector<const Array*> inputs;
    for (std::size_t i = 0; i < op.inputs.size(); ++i) {
      if (const auto trace = of_inputs[i].find(source); trace != of_inputs[i].end()) {
        inputs.push_back(&trace->second);
      } else if (op.inputs[i] == kAbsent || to_.folding.scalar(op.inputs[i])) {
        inputs.push_back(to_.folding.find(op.inputs[i]));
      }
    }
    if (inputs.size() != op.inputs.size()) continue;
    const Array samples = to_.folding.evaluator.run(op, inputs).front().reshaped(sample_points().dims());
    traces_[op.outputs[0]].emplace(source, samples);
    // The earliest source gives the fewest nodes.
    if (const std::optional<Activation> activation = match ? std::nullopt : activation_with(samples))
      match = {source, *activation};
  }
  return match;
}

}  // namespace detector::onnx
