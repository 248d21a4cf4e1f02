// ONNX's operators on the host, plainly and at any rank. They fold what is constant, give the shapes of what is not,
// and run a file's decoding once while it loads. No frame goes through them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "onnx/file/model_file.h"

namespace detector::onnx {

/// An output's shape depends on values that are not known, as that of NonMaxSuppression does.
class UnknownShape : public Unfit {
 public:
  UnknownShape() : Unfit("its shape depends on the picture") {}
};

/// The work has passed the evaluator's limit. Nothing else is worth trying then.
class OverLimit : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Evaluator {
 public:
  /// `most_work` bounds the values that all calls together compute, so that no file can keep us busy for long.
  Evaluator(std::int64_t opset, std::int64_t most_work) : opset_(opset), most_work_(most_work) {}

  static bool knows(const std::string& type);
  /// Whether each output value of such an operator is a function of the input values at its own place.
  static bool is_elementwise(const std::string& type);
  /// Whether such an operator only moves values of its first input, or for Concat of all inputs.
  static bool only_moves(const std::string& type);

  /// One Array for each output. Where an input's values are not known, the outputs have only a shape; so do those of
  /// pools and the like, which only the back ends compute. An absent input is null. Throws Unfit and OverLimit.
  std::vector<Array> run(const Operator& op, const std::vector<const Array*>& inputs);

  std::int64_t opset() const { return opset_; }
  /// Counts work that is about to be done.
  void spend(std::int64_t values);
  /// The same for work that fills new memory.
  void allocate(std::int64_t values);
  /// In all, whether or not they have been freed since.
  std::int64_t allocated() const { return allocated_; }

 private:
  std::int64_t opset_;
  std::int64_t most_work_;
  std::int64_t work_ = 0;
  std::int64_t allocated_ = 0;
};

}  // namespace detector::onnx
