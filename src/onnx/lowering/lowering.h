// What the parts of `lower_body` share.
//
// A value of the file is a constant, a map (a node of the graph, N × C × H × W), or a view: values of one node that
// Reshape, Transpose and the like have moved about. A view is worked out only when a map is needed, by running those
// operators on the node's indices, so it does not matter how an exporter spells a movement.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "onnx/lowering/body.h"

namespace detector::onnx {

/// The operator at which the way from the input to a value ends.
class Blocked : public Unfit {
 public:
  Blocked(const Operator& at, const std::string& cause) : Unfit("", cause), op(&at) {}

  const Operator* op;
};

struct View {
  NodeId source = 0;
  Array indices;  ///< Into the source's values for the file's whole batch.
  float scale = 1;
};

class Lowering {
 public:
  Lowering(Folding& folded, const BodyOptions& options);

  bool is_map(ValueId value) const { return value != kAbsent && body.maps[value] != kNoNode; }
  /// Works a view out if `may_resolve`. Throws Unfit.
  NodeId map(ValueId value);
  /// Throws Unfit.
  View view(ValueId value);
  /// All of a node's values in order, shaped as `dims`.
  View whole_view(NodeId node, const Integers& dims);

  /// Throws Unfit if the op does not fit its inputs, or is beyond our limits.
  NodeId add(Op op, std::vector<NodeId> inputs);
  Shape shape(NodeId node) const { return body.graph.shape(node); }
  /// scale·x + bias for all channels alike.
  NodeId affine(NodeId node, float scale, float bias);

  /// Throws Unfit unless the node has the value's shape.
  void set_map(ValueId value, NodeId node);
  void set_blocked(const Operator& op, const Unfit& cause);

  Folding& folding;
  const ModelFile& file;
  std::int64_t batch;
  Body body;
  int layer = -1;
  bool may_resolve = false;

 private:
  View find_view(ValueId value, const Operator& op);
  NodeId map_of_view(const View& view);

  std::map<ValueId, View> sources_;  // The views that added a node, and must not add it again.
  std::vector<std::shared_ptr<const Blocked>> blocked_;
  int depth_ = 0;
};

/// Throws Unfit unless the dims are those of a map within our limits.
Shape shape_of(const Integers& dims);

// Each of these gives the node of the operator's first output, or throws Unfit.
NodeId lower_conv(Lowering& to, const Operator& op);
NodeId lower_transposed_conv(Lowering& to, const Operator& op);
NodeId lower_pool(Lowering& to, const Operator& op);
NodeId lower_pad(Lowering& to, const Operator& op);
NodeId lower_resize(Lowering& to, const Operator& op);
NodeId lower_batch_norm(Lowering& to, const Operator& op);
NodeId lower_arithmetic(Lowering& to, const Operator& op);
NodeId lower_piecewise(Lowering& to, const Operator& op);
NodeId lower_reduction(Lowering& to, const Operator& op);
NodeId lower_normalization(Lowering& to, const Operator& op);

/// Of the MatMul that weights the values.
View attention_view(Lowering& to, const Operator& op);
/// Of a Softmax or ReduceMax on runs of a map's values.
View grouped_view(Lowering& to, const Operator& op);

/// u / (epsilon + Σu) along one axis, whether the file has it as a Softmax or spells it out.
struct Normalization {
  ValueId input = kAbsent;
  int axis = 0;
  NormalizeChannels formula;
};
std::optional<Normalization> normalization_at(const Folding& folding, const Operator& op);

/// The input of an operator that only multiplies it by a number, or passes it on.
struct Scaling {
  ValueId input = kAbsent;
  float factor = 1;
};
std::optional<Scaling> scaling_at(const Folding& folding, const Operator& op);

}  // namespace detector::onnx
