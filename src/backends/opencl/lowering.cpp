#include "backends/opencl/lowering.h"

#include <utility>

#include "backends/opencl/pictures.h"
#include "base/text.h"

namespace detector::opencl {
namespace {

// An integrated GPU does about this much arithmetic in the time that it takes to fetch a quad from memory.
constexpr double kFlopPerAccess = 300;

Axis axis_of(const WindowAxis& axis) { return {axis.size, axis.stride, axis.before, axis.dilation}; }

std::size_t quads_of(const View& view) { return static_cast<std::size_t>(padded(view.c) / kQuad) * view.h * view.w; }

class Lowering {
 public:
  Lowering(const Graph& graph, const Layout& layout, NodeId id, bool half)
      : node_(graph.nodes[id]), places_(layout.places), home_(layout.places[id]), half_(half) {}

  std::vector<Lowered> steps() && {
    std::visit(*this, node_.op);
    return std::move(steps_);
  }

  void operator()(const Input& /*unused*/) {
    emit(Kernel::import_planes, 1).step = static_cast<int>(node_.shape.size());
  }

  void operator()(const Constant& constant) {
    emit(Kernel::import_planes, 1);
    const auto* bytes = reinterpret_cast<const unsigned char*>(constant.values.data());
    constants().assign(bytes, bytes + constant.values.size() * sizeof(float));
  }

  void operator()(const Conv& conv) {
    const int channels = input(0).view.c;
    const bool depthwise = conv.groups == conv.filters && conv.groups == channels;
    Arguments& arguments = emit(depthwise ? Kernel::convolve_depthwise : Kernel::convolve_direct, conv.window.taps());
    arguments.y = axis_of(conv.window.y);
    arguments.x = axis_of(conv.window.x);
    arguments.activation = static_cast<int>(conv.activation);
    arguments.final_activation = static_cast<int>(conv.final_activation);
    if (node_.inputs.size() > 1) read_other(input(1));
    if (depthwise) {
      constants() = pack_depthwise(conv);
      return;
    }
    const Blocking blocking(conv, channels);
    arguments.blocks = blocking.blocks;
    arguments.span = blocking.span;
    arguments.group_filters = blocking.group_filters;
    arguments.group_channels = blocking.group_channels;
    step().item_flop = (2.0 * blocking.taps * blocking.span + kFlopPerAccess / kQuad) * kItemPixels * kBlock;
    constants() = pack_filters(conv, blocking, half_, node_.layer);
  }

  void operator()(const Affine& affine) {
    emit_sum({affine.scale.data()}, {}, {affine.bias.data()}, Activation::linear);
  }

  void operator()(const Activate& op) { emit_sum({nullptr, 1}, {}, {}, op.activation); }

  void operator()(const NormalizeChannels& op) {
    Arguments& arguments = emit(Kernel::normalize_channels, node_.shape.c);
    arguments.kind = static_cast<int>(op.kind);
    arguments.number = op.epsilon;
    step().items_per_image = node_.shape.pixels();
  }

  void operator()(const Pool& pool) {
    Arguments& arguments = emit(Kernel::pool, pool.window.taps());
    arguments.y = axis_of(pool.window.y);
    arguments.x = axis_of(pool.window.x);
    arguments.kind = static_cast<int>(pool.kind);
  }

  void operator()(const ChannelMax& op) {
    emit(Kernel::pick_channels, 1.0 * kQuad * input(0).view.c / op.channels).step = op.channels;
  }

  // A part that ends inside a quad zeroes the rest of it, which the next part then fills.
  void operator()(const Concat& /*unused*/) {
    int first = 0;
    for (std::size_t i = 0; i < node_.inputs.size(); ++i) {
      emit_copy(input(i), 0, first, input(i).view.c);
      first += input(i).view.c;
    }
  }

  void operator()(const Slice& slice) { emit_copy(input(0), slice.first, 0, slice.channels); }

  // Inputs after the second are added to the output, one at a time.
  void operator()(const Add& add) {
    const std::size_t count = node_.inputs.size();
    const auto weights = [&](std::size_t i) {
      return Row{add.weights.empty() ? nullptr : add.weights.data() + i * node_.shape.c, 1};
    };
    if (count == 1) emit_sum(weights(0), {}, {}, add.activation);
    for (std::size_t i = 1; i < count; ++i) {
      emit_sum(i == 1 ? weights(0) : Row{nullptr, 1}, weights(i), {},
               i + 1 == count ? add.activation : Activation::linear);
      if (i > 1) read(home_);
      read_other(input(i));
    }
  }

  void operator()(const Multiply& multiply) {
    emit(Kernel::multiply, 2).activation = static_cast<int>(multiply.activation);
    read_other(input(1));
  }

  void operator()(const Upsample& upsample) { emit(Kernel::repeat_pixels, 1).step = upsample.factor; }

  void operator()(const Shuffle& shuffle) {
    emit(Kernel::rearrange, kQuad);
    constants() = pack_shuffle(shuffle, input(0).view, node_.shape);
  }

  void operator()(const Attention& op) {
    const int pixels = static_cast<int>(node_.shape.pixels() / op.areas);
    // Neighbouring work-items share the keys and values, so fetching them costs about as much as the arithmetic does.
    constexpr double kFlopPerChannel = 8;
    Arguments& arguments = emit(Kernel::attend, 0);
    step().item_flop += kFlopPerChannel * (op.key_channels + kMixedValues) * pixels;
    step().items_per_image =
        node_.shape.pixels() * op.heads * (round_up(op.value_channels, kMixedValues) / kMixedValues);
    read_other(input(1));
    step().third = input(2).buffer;
    arguments.third = input(2).view;
    arguments.in.offset += op.queries.first;
    arguments.other.offset += op.keys.first;
    arguments.third.offset += op.values.first;
    arguments.heads = {op.heads,
                       op.key_channels,
                       op.value_channels,
                       op.queries.head_stride,
                       op.keys.head_stride,
                       op.values.head_stride};
    arguments.count = pixels;
    arguments.number = op.scale;
  }

  void operator()(const Softmax& softmax) {
    const int run = static_cast<int>(node_.shape.size() / softmax.groups);
    Arguments& arguments = emit(Kernel::softmax, 4.0 * run);
    arguments.count = run;
    arguments.number = softmax.temperature;
    step().items_per_image = softmax.groups;
  }

 private:
  const Place& input(std::size_t index) const { return places_[node_.inputs[index]]; }
  BoundStep& step() { return steps_.back().step; }
  Bytes& constants() { return steps_.back().constants; }

  // From the first input to the node's home, with a work-item for each quad of that.
  Arguments& emit(Kernel kernel, double reads) {
    BoundStep& added = steps_.emplace_back().step;
    added.kernel = kernel;
    added.out = home_.buffer;
    added.arguments.out = home_.view;
    added.arguments.layer = node_.layer;
    added.items_per_image = quads_of(home_.view);
    added.item_flop = (reads + 1) * kFlopPerAccess;
    added.activity = "running " + describe_layer(node_.layer);
    if (!node_.inputs.empty()) read(input(0));
    return added.arguments;
  }

  void read(const Place& place) {
    step().in = place.buffer;
    step().arguments.in = place.view;
  }

  void read_other(const Place& place) {
    step().other = place.buffer;
    step().arguments.other = place.view;
  }

  void emit_sum(Row weights, Row other_weights, Row biases, Activation activation) {
    emit(Kernel::add, 2).activation = static_cast<int>(activation);
    constants() = pack_rows({weights, other_weights, biases}, node_.shape.c);
  }

  void emit_copy(const Place& source, int from, int to, int channels) {
    if (source.buffer == home_.buffer && source.view.offset + from == home_.view.offset + to) return;
    const bool whole_quads = from % kQuad == 0 && to % kQuad == 0;
    Arguments& arguments = emit(whole_quads ? Kernel::repeat_pixels : Kernel::pick_channels, whole_quads ? 1 : kQuad);
    read(source);
    arguments.from = from % kQuad;
    arguments.in.offset += from - arguments.from;
    arguments.in.c = arguments.from + channels;
    arguments.to = to % kQuad;
    arguments.out.offset += to - arguments.to;
    arguments.out.c = arguments.to + channels;
    arguments.step = whole_quads ? 1 : arguments.in.c;
    step().items_per_image = quads_of(arguments.out);
  }

  const Node& node_;
  const std::vector<Place>& places_;
  const Place& home_;
  bool half_;
  std::vector<Lowered> steps_;
};

}  // namespace

std::vector<Lowered> lower(const Graph& graph, const Layout& layout, NodeId id, bool half) {
  return Lowering(graph, layout, id, half).steps();
}

BoundStep resize_step(const Graph& graph, const Layout& layout) {
  BoundStep step = lower(graph, layout, 0, false).front().step;
  step.kernel = Kernel::resize;
  step.arguments.step = static_cast<int>(picture_bytes(graph.input_shape()) / sizeof(float));
  step.item_flop = 5 * kFlopPerAccess;
  return step;
}

Lowered decode_step(const HeadDecoder& decoder, const RecordFormat& format, const Layout& layout) {
  const Head& head = decoder.head;
  BoundStep step;
  step.kernel = Kernel::decode;
  step.in = layout.places[head.input].buffer;
  step.arguments.in = layout.places[head.input].view;
  step.arguments.layer = head.layer;
  step.items_per_image = decoder.box_count();
  step.item_flop = kFlopPerAccess * slot_channels(head.formula) / kQuad;
  step.activity = "decoding " + describe_layer(head.layer);
  return {step, pack_head(decoder, format)};
}

BoundStep export_step(const Graph& graph, const Layout& layout, NodeId id) {
  BoundStep step;
  step.kernel = Kernel::export_planes;
  step.in = layout.places[id].buffer;
  step.arguments.in = layout.places[id].view;
  step.items_per_image = quads_of(step.arguments.in);
  step.item_flop = 2 * kFlopPerAccess;
  step.activity = "returning " + describe_layer(graph.nodes[id].layer);
  return step;
}

std::string describe_layer(int layer) { return layer < 0 ? "the input" : concat("layer ", layer); }

}  // namespace detector::opencl
