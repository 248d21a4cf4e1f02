#include "graph/graph.h"

#include <utility>

namespace detector {

Graph::Graph(Shape input) { add(Input{input}, {}); }

NodeId Graph::add(Op op, std::vector<NodeId> inputs, int layer) {
  std::vector<Shape> shapes;
  shapes.reserve(inputs.size());
  for (const NodeId input : inputs) shapes.push_back(nodes.at(input).shape);
  const Shape output = output_shape(op, shapes);
  nodes.push_back({std::move(op), std::move(inputs), output, layer});
  return last();
}

std::vector<NodeId> Graph::results() const {
  std::vector<NodeId> ids = outputs;
  for (const Head& head : heads) ids.push_back(head.input);
  if (prototypes) ids.push_back(*prototypes);
  return ids;
}

std::vector<int> Graph::use_counts() const {
  std::vector<int> counts(nodes.size());
  for (const Node& node : nodes) {
    for (const NodeId input : node.inputs) ++counts[input];
  }
  for (const NodeId id : results()) ++counts[id];
  return counts;
}

double Graph::flop(NodeId id) const {
  if (const auto* attention = std::get_if<Attention>(&nodes[id].op)) {
    const auto pixels = static_cast<double>(shape(id).pixels());
    return 2 * pixels * pixels / attention->areas * attention->heads *
           (attention->key_channels + attention->value_channels);
  }
  const auto* conv = std::get_if<Conv>(&nodes[id].op);
  return conv == nullptr ? 0 : 2 * static_cast<double>(conv->weights.size()) * static_cast<double>(shape(id).pixels());
}

double Graph::flop() const {
  double total = 0;
  for (NodeId id = 0; id <= last(); ++id) total += flop(id);
  return total;
}

}  // namespace detector
