#include "onnx/heads/tail.h"

#include <algorithm>
#include <set>
#include <utility>

namespace detector::onnx {

Tail::Tail(Folding& folding, const Body& body, std::vector<ValueId> outputs)
    : folding_(folding), body_(body), outputs_(std::move(outputs)) {
  std::set<const Operator*> operators;
  std::set<NodeId> maps;
  for (std::vector<ValueId> due(outputs_.rbegin(), outputs_.rend()); !due.empty();) {
    const ValueId value = due.back();
    due.pop_back();
    folding.evaluator.spend(64);
    if (value == kAbsent || folding.constant(value) != nullptr) continue;
    if (const NodeId map = body.maps[value]; map != kNoNode) {
      if (maps.insert(map).second) inputs_.push_back(map);
    } else if (const Operator* op = folding.file.producer_of(value); op != nullptr && operators.insert(op).second) {
      due.insert(due.end(), op->inputs.rbegin(), op->inputs.rend());
    }
  }
  operators_.assign(operators.begin(), operators.end());
}

const Operator* Tail::find(const char* type) const {
  const auto found =
      std::find_if(operators_.rbegin(), operators_.rend(), [type](const Operator* op) { return op->type == type; });
  return found == operators_.rend() ? nullptr : *found;
}

std::vector<Array> Tail::run(const std::map<NodeId, Floats>& maps) const {
  std::map<ValueId, int> uses;
  for (const Operator* op : operators_) {
    for (const ValueId input : op->inputs) ++uses[input];
  }
  for (const ValueId output : outputs_) ++uses[output];

  std::map<ValueId, Array> live;
  const auto array_of = [&](ValueId value) -> const Array* {
    if (const auto found = live.find(value); found != live.end()) return &found->second;
    if (value == kAbsent || body_.maps[value] == kNoNode) return folding_.find(value);
    const Shape shape = body_.graph.shape(body_.maps[value]);
    const Array image(ElementType::float32, {1, shape.c, shape.h, shape.w}, LazyFloats(maps.at(body_.maps[value])));
    const Array batch(ElementType::int64, {4}, folding_.dims(value));
    return &live.emplace(value, folding_.evaluator.run({"Expand"}, {&image, &batch}).front()).first->second;
  };
  for (const Operator* op : operators_) {
    try {
      std::vector<const Array*> inputs(op->inputs.size());
      std::transform(op->inputs.begin(), op->inputs.end(), inputs.begin(), array_of);
      const std::vector<Array> results = folding_.evaluator.run(*op, inputs);
      if (!results.front().known()) throw Unfit("it is not supported after the last convolutions");
      for (std::size_t i = 0; i < op->outputs.size(); ++i) {
        if (op->outputs[i] != kAbsent && uses.count(op->outputs[i]) != 0) live.emplace(op->outputs[i], results[i]);
      }
    } catch (const Unfit& unfit) {
      fail_at(folding_.file, *op, unfit.what());
    }
    for (const ValueId input : op->inputs) {
      if (--uses[input] == 0) live.erase(input);
    }
  }
  std::vector<Array> results;
  results.reserve(outputs_.size());
  for (const ValueId output : outputs_) results.push_back(*array_of(output));
  return results;
}

}  // namespace detector::onnx
