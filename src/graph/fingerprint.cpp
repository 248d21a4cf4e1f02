#include "graph/fingerprint.h"

#include <type_traits>

#include "base/hash.h"
#include "base/overloaded.h"

namespace detector {
namespace {

class FieldHash {
 public:
  template <class... Fields>
  void operator()(const Fields&... fields) {
    (add(fields), ...);
  }

  std::string hex() const { return hash_.hex(); }

 private:
  template <class Field>
  void add(const Field& field) {
    static_assert(std::is_floating_point_v<Field> || std::has_unique_object_representations_v<Field>);
    hash_.add(&field, sizeof field);
  }

  void add(const Floats& values) { hash_.add(values.data(), values.size() * sizeof(float)); }

  void add(const LazyFloats& values) {
    values.read_in_pieces([this](const Floats& piece, std::size_t /*first*/) { add(piece); });
  }

  void add(const std::vector<NodeId>& ids) { hash_.add(ids.data(), ids.size() * sizeof(NodeId)); }

  Hash hash_;
};

}  // namespace

std::string fingerprint(const Graph& graph) {
  FieldHash add;
  for (const Node& node : graph.nodes) {
    add(node.op.index(), node.inputs, node.shape);
    std::visit(Overloaded{
                   [](const Input&) {},
                   [&](const Constant& op) { add(op.values); },
                   [&](const Conv& op) {
                     add(op.groups, op.window, op.weights, op.scale, op.bias, op.activation, op.final_activation);
                   },
                   [&](const Affine& op) { add(op.scale, op.bias); },
                   [&](const Activate& op) { add(op.activation); },
                   [&](const NormalizeChannels& op) { add(op.kind, op.epsilon); },
                   [&](const Pool& op) { add(op.kind, op.window); },
                   [](const ChannelMax&) {},
                   [](const Concat&) {},
                   [&](const Slice& op) { add(op.first); },
                   [&](const Add& op) { add(op.weights, op.activation); },
                   [&](const Multiply& op) { add(op.activation); },
                   [](const Upsample&) {},
                   [&](const Shuffle& op) { add(op.kind, op.stride); },
                   [&](const Softmax& op) { add(op.groups, op.temperature); },
                   [&](const Attention& op) {
                     add(op.heads, op.key_channels, op.areas, op.scale, op.queries, op.keys, op.values);
                   },
               },
               node.op);
  }
  for (const Head& head : graph.heads) {
    const HeadFormula& f = head.formula;
    add(head.input, f.kind, f.classes, f.scale_xy, f.new_coords, f.softmax, f.drop_unsure, f.point);
    add(f.bins, f.best_class_only, f.task, f.extras, f.keypoint_values, f.keypoint_scale, f.keypoint_shift,
        f.squashed_angle);
    for (const Anchor& anchor : head.anchors) add(anchor.w, anchor.h);
  }
  if (graph.prototypes) add(*graph.prototypes);
  add(graph.outputs);
  return add.hex();
}

}  // namespace detector
