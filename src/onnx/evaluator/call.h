// What the evaluator's operators share.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "onnx/evaluator/evaluator.h"

namespace detector::onnx {

/// One operator with its inputs.
class Call {
 public:
  Call(Evaluator& evaluator, const Operator& called, const std::vector<const Array*>& inputs)
      : op(called), evaluator_(evaluator), inputs_(inputs) {}

  std::int64_t opset() const { return evaluator_.opset(); }
  std::size_t count() const { return inputs_.size(); }
  bool has(std::size_t index) const { return index < count() && inputs_[index] != nullptr; }
  const Array& in(std::size_t index = 0) const;
  /// Whether the values of all inputs are.
  bool known() const;

  /// An input that decides the output's shape. Throws UnknownShape if its values are not known.
  const Array& setting(std::size_t index) const;
  /// The one value of such an input.
  float scalar(std::size_t index, float if_absent) const;
  /// What early operator sets have as an attribute, and later ones as an input.
  Integers list(const char* attribute, std::size_t index) const;
  /// The attribute "axis" of the first input, counted from its front.
  int axis(std::int64_t otherwise) const;

  void spend(std::int64_t values) const { evaluator_.spend(values); }

  /// Zeros, for an output of that shape.
  template <class T>
  std::vector<T> allocate(const Integers& dims) const {
    const std::int64_t size = element_count(dims);
    evaluator_.allocate(size);
    return std::vector<T>(size);
  }

  const Operator& op;

 private:
  Evaluator& evaluator_;
  const std::vector<const Array*>& inputs_;
};

using Outputs = std::vector<Array>;
using OperatorTable = std::map<std::string, Outputs (*)(const Call&)>;

const OperatorTable& elementwise_operators();
const OperatorTable& moving_operators();
const OperatorTable& indexing_operators();
const OperatorTable& reducing_operators();
const OperatorTable& map_operators();

inline Array make_array(ElementType type, Integers dims, std::vector<float> values) {
  return {type, std::move(dims), LazyFloats(std::move(values))};
}
inline Array make_array(ElementType type, Integers dims, Integers values) {
  return {type, std::move(dims), std::move(values)};
}

/// Calls `work` with a zero of the type that holds such values: float or std::int64_t.
template <class Work>
auto by_type(ElementType type, Work work) {
  return is_real(type) ? work(float{}) : work(std::int64_t{});
}

/// Counts a negative index from the end. Throws Unfit if it is out of range.
std::int64_t wrapped(std::int64_t index, std::int64_t size);

/// For row-major values.
Integers strides_of(const Integers& dims);

/// A tensor as seen from one of its axes.
struct Around {
  Around(const Integers& dims, int axis);

  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

/// The output whose value at (i, j, …) is the source's at offset + i·strides[0] + j·strides[1] + ….
Array strided(const Call& call, const Array& source, const Integers& dims, const Integers& strides,
              std::int64_t offset = 0);
/// The output whose values are the source's at those places.
Array taken(const Call& call, const Array& source, const Integers& dims, const Integers& places);

Integers broadcast_dims(const Integers& a, const Integers& b);
Array broadcast(const Call& call, const Array& source, const Integers& dims);

}  // namespace detector::onnx
