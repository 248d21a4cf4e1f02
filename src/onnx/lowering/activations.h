// Recognising activation functions by their values, however many operators a file takes to spell them.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "onnx/lowering/lowering.h"

namespace detector::onnx {

class ActivationFinder {
 public:
  struct Match {
    NodeId input = 0;
    Activation activation = Activation::linear;
  };

  explicit ActivationFinder(Lowering& lowering) : to_(lowering) {}

  /// Takes each elementwise operator in turn. Says whether its output is an activation of some earlier map.
  std::optional<Match> follow(const Operator& op);

 private:
  /// By a map that the value is a function of: that function at the sample points.
  using Traces = std::map<NodeId, Array>;

  Traces traces_of(ValueId value) const;

  Lowering& to_;
  std::map<ValueId, Traces> traces_;
};

}  // namespace detector::onnx
