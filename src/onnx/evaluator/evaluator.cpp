#include "onnx/evaluator/evaluator.h"

#include <utility>

#include "base/memory.h"
#include "onnx/evaluator/call.h"

namespace detector::onnx {
namespace {

const OperatorTable::mapped_type* find_operator(const std::string& type) {
  for (const OperatorTable* table : {&elementwise_operators(), &moving_operators(), &indexing_operators(),
                                     &reducing_operators(), &map_operators()}) {
    if (const auto found = table->find(type); found != table->end()) return &found->second;
  }
  return nullptr;
}

}  // namespace

bool Evaluator::knows(const std::string& type) { return find_operator(type) != nullptr; }
bool Evaluator::is_elementwise(const std::string& type) { return elementwise_operators().count(type) != 0; }
bool Evaluator::only_moves(const std::string& type) { return moving_operators().count(type) != 0 || type == "Gather"; }

std::vector<Array> Evaluator::run(const Operator& op, const std::vector<const Array*>& inputs) {
  constexpr std::int64_t kCallWork = 256;
  spend(kCallWork + static_cast<std::int64_t>(inputs.size() + op.outputs.size()) * 16);
  const auto* evaluate = find_operator(op.type);
  if (evaluate == nullptr) throw Unfit("the operator is not supported");
  Outputs outputs = (*evaluate)(Call(*this, op, inputs));
  for (std::size_t index = outputs.size(); index < op.outputs.size(); ++index) {
    if (op.outputs[index] != kAbsent) throw Unfit("its output ", index, " is not supported");
  }
  return outputs;
}

void Evaluator::spend(std::int64_t values) {
  if (values > most_work_ - work_)
    throw OverLimit(concat("its constants and decoding take more than ", most_work_, " steps to work out"));
  work_ += values;
}

void Evaluator::allocate(std::int64_t values) {
  constexpr std::int64_t kWorthAsking = std::int64_t{1} << 23;
  spend(values);
  // Asking is slow, but many small tensors may fill the memory as one large one does.
  const std::int64_t before = std::exchange(allocated_, allocated_ + values);
  if (before / kWorthAsking == allocated_ / kWorthAsking) return;
  require_memory(static_cast<double>(values + kWorthAsking) * 2 * sizeof(std::int64_t), "the ONNX file's tensors");
}

}  // namespace detector::onnx
