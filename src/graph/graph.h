// A network as data.
#pragma once

#include <optional>
#include <vector>

#include "graph/head.h"
#include "graph/ops.h"

namespace detector {

/// A position in Graph::nodes.
using NodeId = int;

struct Node {
  Op op;
  std::vector<NodeId> inputs;
  Shape shape;     ///< Of its output, for one image.
  int layer = -1;  ///< The layer of the source file that it came from, for reports.
};

struct Head {
  NodeId input = 0;  ///< Its channels are grouped by slot.
  int layer = -1;
  HeadFormula formula;
  std::vector<Anchor> anchors;  ///< One for each slot.
};

/// Node 0 is the only Input, and every node comes after its inputs.
struct Graph {
  explicit Graph(Shape input);

  NodeId add(Op op, std::vector<NodeId> inputs, int layer = -1);

  const Shape& shape(NodeId id) const { return nodes[id].shape; }
  const Shape& input_shape() const { return shape(0); }
  NodeId last() const { return static_cast<NodeId>(nodes.size()) - 1; }
  int classes() const { return heads.empty() ? 0 : heads.front().formula.classes; }
  int extras() const { return heads.empty() ? 0 : heads.front().formula.extras; }

  /// What must be whole when a run ends: the outputs, then the heads' inputs, then any prototypes. A node may repeat.
  std::vector<NodeId> results() const;

  /// How often each node is read, by other nodes or as one of the results.
  std::vector<int> use_counts() const;

  /// Multiplies and adds of a node's direct algorithm, for one image. Only convolutions and attention count.
  double flop(NodeId id) const;
  double flop() const;

  std::vector<Node> nodes;
  std::vector<Head> heads;           ///< They agree on the number of classes, and on their extra values.
  std::optional<NodeId> prototypes;  ///< Of masks: a channel for each extra value of a Task::segment head.
  std::vector<NodeId> outputs;       ///< The tensors that a run can return.
};

}  // namespace detector
