// The part of an ONNX graph between its last feature maps and some of its outputs: the file's own decoding.
#pragma once

#include <map>
#include <vector>

#include "onnx/lowering/body.h"

namespace detector::onnx {

class Tail {
 public:
  Tail(Folding& folding, const Body& body, std::vector<ValueId> outputs);

  /// The maps that it starts from, in the order in which the outputs lead to them.
  const std::vector<NodeId>& inputs() const { return inputs_; }
  const std::vector<ValueId>& outputs() const { return outputs_; }
  /// In the file's order.
  const std::vector<const Operator*>& operators() const { return operators_; }
  /// The last of that type, or null.
  const Operator* find(const char* type) const;

  /// `maps` has one image's values for each input; each image of the file's batch gets them. Throws Error.
  std::vector<Array> run(const std::map<NodeId, Floats>& maps) const;

 private:
  Folding& folding_;
  const Body& body_;
  std::vector<ValueId> outputs_;
  std::vector<NodeId> inputs_;
  std::vector<const Operator*> operators_;
};

}  // namespace detector::onnx
