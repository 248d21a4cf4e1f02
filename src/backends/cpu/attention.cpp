#include "backends/cpu/attention.h"

namespace detector::cpu {
namespace {

class AttentionStep : public Step {
 public:
  AttentionStep(ProgramBuilder& builder, NodeId id, const Node& node)
      : op_(std::get<Attention>(node.op)),
        queries_(builder.use(node.inputs[0])),
        keys_(builder.use(node.inputs[1])),
        values_(builder.use(node.inputs[2])),
        out_(builder.use(id)),
        area_pixels_(static_cast<int>(node.shape.pixels() / op_.areas)),
        panels_(divide_up(area_pixels_, builder.kernels().panel)) {
    builder.need_scratch(static_cast<std::size_t>(op_.key_channels + op_.value_channels + kAttentionKeys) *
                         builder.kernels().panel);
  }

  int tasks() const override { return op_.areas * op_.heads * panels_; }

  void run(int task, const Workspace& space) const override {
    const int head = task / panels_ % op_.heads;
    const std::ptrdiff_t area_start = static_cast<std::ptrdiff_t>(task / panels_ / op_.heads) * area_pixels_;
    const Range queries = part_of(area_pixels_, panels_, task % panels_, space.kernels.lanes);
    const auto of_head = [&](const View& view, const Attention::Channels& channels, std::ptrdiff_t pixel) {
      return space.at(view, area_start + pixel) + channels.first + head * channels.head_stride;
    };
    AttentionPanel panel;
    panel.queries = of_head(queries_, op_.queries, queries.first);
    panel.query_stride = queries_.stride;
    panel.query_count = queries.size();
    panel.keys = of_head(keys_, op_.keys, 0);
    panel.key_stride = keys_.stride;
    panel.key_count = area_pixels_;
    panel.key_channels = op_.key_channels;
    panel.values = of_head(values_, op_.values, 0);
    panel.value_stride = values_.stride;
    panel.value_channels = op_.value_channels;
    panel.scale = op_.scale;
    panel.out = of_head(out_, {0, op_.value_channels}, queries.first);
    panel.out_stride = out_.stride;
    panel.scratch = space.scratch;
    space.kernels.attend(panel);
  }

 private:
  Attention op_;
  View queries_;
  View keys_;
  View values_;
  View out_;
  int area_pixels_;
  int panels_;  ///< Of one head in one area.
};

}  // namespace

void add_attention(ProgramBuilder& builder, NodeId id) {
  builder.add(std::make_unique<AttentionStep>(builder, id, builder.graph().nodes[id]), "attention");
}

}  // namespace detector::cpu
