// The shape of every tensor for one size of input, and the values of those that do not depend on the picture.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "onnx/evaluator/evaluator.h"

namespace detector::onnx {

/// Throws the Error for an operator that cannot be run.
[[noreturn]] void fail_at(const ModelFile& file, const Operator& op, const std::string& cause);

class Folding {
 public:
  /// Goes through the operators that the outputs depend on. Throws Error and OverLimit.
  Folding(const ModelFile& model, const Array& input, std::int64_t most_work);

  /// Null if even the shape depends on the picture, or the value is absent.
  const Array* find(ValueId value) const;
  /// Throws Unfit where `find` gives null.
  const Array& array(ValueId value) const;
  const Integers& dims(ValueId value) const { return array(value).dims(); }
  /// Null unless the values are known.
  const Array* constant(ValueId value) const;
  /// The value of a constant that has just one.
  std::optional<float> scalar(ValueId value) const;
  /// What early operator sets have as an attribute, and later ones as an input. Throws Unfit.
  Integers list(const Operator& op, const char* attribute, std::size_t input) const;
  /// Whether an output of the file needs that operator, and its result depends on the picture.
  bool runs(std::size_t index) const { return runs_[index]; }

  const ModelFile& file;
  Evaluator evaluator;

 private:
  void fold(const Operator& op);

  std::vector<std::optional<Array>> arrays_;
  std::vector<bool> runs_;
};

}  // namespace detector::onnx
