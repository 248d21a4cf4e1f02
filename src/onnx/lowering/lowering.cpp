#include "onnx/lowering/lowering.h"

#include <climits>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "base/limits.h"

namespace detector::onnx {
namespace {

using Int = std::int64_t;

constexpr Int kMaxChannels = 1 << 20;
constexpr int kMaxViewDepth = 64;
/// A gather of more runs of channels than this is cheaper as a convolution.
constexpr std::size_t kMostSlices = 32;

Shape input_shape(const Folding& folding, bool channels_last) {
  const Integers& dims = folding.dims(folding.file.inputs.front().value);
  return shape_of(channels_last ? Integers{dims[0], dims[3], dims[1], dims[2]} : dims);
}

/// For each channel of the view, the one of `shuffle`'s output that it equals. Empty if some channel equals none.
std::vector<int> channels_of(const View& view, Int batch, const Shape& source, const std::optional<Shuffle>& shuffle) {
  const Shape wanted = shape_of(view.indices.dims());
  const std::size_t pixels = wanted.pixels();
  const auto origin = [&](std::size_t index) {
    return static_cast<Int>(shuffle ? shuffle_source(shuffle->kind, shuffle->stride, source, index) : index);
  };
  std::map<Int, int> by_first_origin;
  for (std::size_t c = 0; c * pixels < source.size(); ++c) by_first_origin[origin(c * pixels)] = static_cast<int>(c);
  const std::shared_ptr<const Int> indices = view.indices.values<Int>();
  std::vector<int> channels;
  for (int c = 0; c < wanted.c; ++c) {
    const Int* plane = indices.get() + c * pixels;
    const auto found = by_first_origin.find(plane[0]);
    if (found == by_first_origin.end()) return {};
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
      const Int expected = origin(found->second * pixels + pixel);
      for (Int image = 0; image < batch; ++image) {
        if (plane[image * wanted.size() + pixel] != expected + image * static_cast<Int>(source.size())) return {};
      }
    }
    channels.push_back(found->second);
  }
  return channels;
}

NodeId gather_channels(Lowering& to, NodeId source, const std::vector<int>& channels) {
  std::vector<Slice> runs;
  for (const int channel : channels) {
    if (runs.empty() || runs.back().first + runs.back().channels != channel) runs.push_back({channel, 0});
    ++runs.back().channels;
  }
  const int depth = to.shape(source).c;
  if (runs.size() == 1) return runs[0].channels == depth ? source : to.add(runs[0], {source});
  if (runs.size() > kMostSlices) {
    const std::size_t filters = channels.size();
    to.folding.evaluator.allocate(static_cast<Int>(filters) * depth);
    std::vector<float> weights(filters * depth);
    for (std::size_t filter = 0; filter < filters; ++filter) weights[filter * depth + channels[filter]] = 1;
    return to.add(Conv{static_cast<int>(filters),
                       1,
                       {},
                       std::move(weights),
                       std::vector<float>(filters, 1),
                       std::vector<float>(filters, 0)},
                  {source});
  }
  std::vector<NodeId> parts;
  parts.reserve(runs.size());
  for (const Slice& run : runs) parts.push_back(to.add(run, {source}));
  return to.add(Concat{}, parts);
}

/// The rearrangements that could turn `source` into maps of the wanted size.
std::vector<std::optional<Shuffle>> shuffles_between(const Shape& source, const Shape& wanted) {
  if (source.h == wanted.h && source.w == wanted.w) return {std::nullopt, Shuffle{ShuffleKind::channels_last, 1}};
  if (const int s = source.h / wanted.h; s > 1 && source.h == wanted.h * s && source.w == Int{wanted.w} * s) {
    if (source.c % (s * s) != 0) return {Shuffle{ShuffleKind::space_to_depth, s}};
    return {Shuffle{ShuffleKind::space_to_depth, s}, Shuffle{ShuffleKind::yolov2, s}};
  }
  return {};
}

}  // namespace

Shape shape_of(const Integers& dims) {
  constexpr Int kMaxSide = 2 * Int{kMaxInputSide};
  if (dims.size() != 4 || element_count(dims) == 0 || dims[1] > kMaxChannels || dims[2] > kMaxSide ||
      dims[3] > kMaxSide) {
    throw Unfit("a tensor of ", describe_dims(dims), " is no feature map");
  }
  return {static_cast<int>(dims[1]), static_cast<int>(dims[2]), static_cast<int>(dims[3])};
}

Lowering::Lowering(Folding& folded, const BodyOptions& options)
    : folding(folded),
      file(folded.file),
      batch(folded.dims(file.inputs.front().value)[0]),
      body{Graph(input_shape(folded, options.channels_last)), std::vector<NodeId>(file.values.size(), kNoNode)},
      blocked_(file.values.size()) {
  const ValueId input = file.inputs.front().value;
  if (!options.channels_last) {
    body.maps[input] = 0;
    return;
  }
  const Shape in = shape(0);
  View planar = whole_view(0, {batch, in.c, in.h, in.w});
  Operator transpose{"Transpose"};
  transpose.attributes["perm"].integers = {0, 2, 3, 1};
  planar.indices = folding.evaluator.run(transpose, {&planar.indices}).front();
  sources_.emplace(input, planar);
}

NodeId Lowering::map(ValueId value) {
  if (is_map(value)) return body.maps[value];
  if (!may_resolve || folding.constant(value) != nullptr) throw Unfit("it needs a feature map as its input");
  shape_of(folding.dims(value));
  const View found = view(value);
  try {
    set_map(value, map_of_view(found));
  } catch (const Unfit& unfit) {
    if (const Operator* op = file.producer_of(value)) throw Blocked(*op, unfit.what());
    throw;
  }
  return body.maps[value];
}

NodeId Lowering::map_of_view(const View& view) {
  const Shape source = shape(view.source);
  const Shape wanted = shape_of(view.indices.dims());
  if (const int s = wanted.h / source.h; s > 1 && wanted.h == source.h * s && wanted.w == Int{source.w} * s) {
    // The channels may be in any order before they become blocks of pixels, so that step is undone first.
    Operator undo{"SpaceToDepth"};
    undo.attributes["blocksize"].integers = {s};
    const View blocks{view.source, folding.evaluator.run(undo, {&view.indices}).front(), view.scale};
    return add(Shuffle{ShuffleKind::depth_to_space, s}, {map_of_view(blocks)});
  }
  for (const std::optional<Shuffle>& shuffle : shuffles_between(source, wanted)) {
    if (view.indices.dims()[0] != batch) break;
    folding.evaluator.spend(view.indices.size());
    const std::vector<int> channels = channels_of(view, batch, source, shuffle);
    if (channels.empty()) continue;
    return affine(gather_channels(*this, shuffle ? add(*shuffle, {view.source}) : view.source, channels), view.scale,
                  0);
  }
  throw Unfit("it moves values between pixels in a way that is not supported");
}

View Lowering::whole_view(NodeId node, const Integers& dims) {
  folding.evaluator.allocate(element_count(dims));
  Integers indices(element_count(dims));
  std::iota(indices.begin(), indices.end(), 0);
  return {node, Array(ElementType::int64, dims, std::move(indices))};
}

View Lowering::view(ValueId value) {
  const Integers& dims = folding.dims(value);
  if (is_map(value)) return whole_view(body.maps[value], dims);
  if (const auto known = sources_.find(value); known != sources_.end()) return known->second;
  const Operator* op = file.producer_of(value);
  if (op == nullptr || folding.constant(value) != nullptr) throw Unfit("it needs a feature map, not a constant");
  if (depth_ == kMaxViewDepth)
    throw Blocked(*op, concat("it is one of more than ", kMaxViewDepth, " movements in a row"));
  folding.evaluator.spend(1024);
  ++depth_;
  try {
    View found = find_view(value, *op);
    --depth_;
    return found;
  } catch (const Unfit& unfit) {
    --depth_;
    if (dynamic_cast<const Blocked*>(&unfit) != nullptr) throw;
    throw Blocked(*op, unfit.what());
  }
}

View Lowering::find_view(ValueId value, const Operator& op) {
  if (const std::optional<Scaling> scaling = scaling_at(folding, op)) {
    View scaled = view(scaling->input);
    scaled.scale *= scaling->factor;
    return scaled;
  }
  if (op.type == "MatMul" || op.type == "Softmax" || op.type == "ReduceMax") {
    const int reader = std::exchange(layer, file.values[value].producer);
    const View made = op.type == "MatMul" ? attention_view(*this, op) : grouped_view(*this, op);
    layer = reader;
    return sources_.emplace(value, made).first->second;
  }
  if (!Evaluator::only_moves(op.type)) {
    if (blocked_[value]) throw Blocked(*blocked_[value]);
    throw Unfit("it is not supported on feature maps");
  }
  std::vector<View> moved;
  moved.reserve(op.inputs.size());
  std::vector<const Array*> inputs;
  for (const ValueId input : op.inputs) {
    if (!inputs.empty() && op.type != "Concat") {
      inputs.push_back(folding.find(input));
      continue;
    }
    moved.push_back(view(input));
    inputs.push_back(&moved.back().indices);
    if (moved.back().source != moved[0].source || moved.back().scale != moved[0].scale) {
      throw blocked_[value] ? *blocked_[value]
                            : Blocked(op, "it joins feature maps along another axis than their channels");
    }
  }
  const std::vector<Array> outputs = folding.evaluator.run(op, inputs);
  const Array& indices = outputs.at(std::find(op.outputs.begin(), op.outputs.end(), value) - op.outputs.begin());
  if (!indices.known()) throw Unfit("its indices depend on the picture");
  return {moved.at(0).source, indices, moved[0].scale};
}

NodeId Lowering::add(Op op, std::vector<NodeId> inputs) {
  Int channels = 0;
  for (const NodeId input : inputs) channels += shape(input).c;
  if (channels > INT_MAX) throw Unfit("it joins ", channels, " channels");
  // Each node holds a few values for each channel.
  folding.evaluator.spend(channels);
  NodeId node = 0;
  try {
    node = body.graph.add(std::move(op), std::move(inputs), layer);
  } catch (const std::invalid_argument& misfit) {
    throw Unfit("", misfit.what());
  }
  shape_of({1, shape(node).c, shape(node).h, shape(node).w});
  return node;
}

NodeId Lowering::affine(NodeId node, float scale, float bias) {
  if (scale == 1 && bias == 0) return node;
  const std::size_t channels = shape(node).c;
  return add(Affine{std::vector<float>(channels, scale), std::vector<float>(channels, bias)}, {node});
}

void Lowering::set_map(ValueId value, NodeId node) {
  const Integers& dims = folding.dims(value);
  if (shape_of(dims) != shape(node) || dims[0] != batch) {
    throw Unfit("it gives ", describe_dims(dims), " in a way that is not supported");
  }
  body.maps[value] = node;
}

void Lowering::set_blocked(const Operator& op, const Unfit& cause) {
  const auto* earlier = dynamic_cast<const Blocked*>(&cause);
  const auto blocked = std::make_shared<const Blocked>(earlier != nullptr ? *earlier : Blocked(op, cause.what()));
  for (const ValueId output : op.outputs) {
    if (output != kAbsent) blocked_[output] = blocked;
  }
}

std::optional<Scaling> scaling_at(const Folding& folding, const Operator& op) {
  const Array* result = folding.find(op.outputs[0]);
  const bool passes = op.type == "Identity" || op.type == "Dropout" || op.type == "Cast" || op.type == "CastLike";
  std::optional<Scaling> scaling;
  if (passes) scaling = {op.input(0)};
  for (const int side : {0, 1}) {
    if (op.type != "Mul" && !(op.type == "Div" && side == 1)) continue;
    if (const std::optional<float> number = folding.scalar(op.input(side)))
      scaling = {op.input(1 - side), op.type == "Div" ? 1 / *number : *number};
  }
  const Array* input = scaling ? folding.find(scaling->input) : nullptr;
  const bool alike = input != nullptr && result != nullptr && input->dims() == result->dims();
  return alike && (has_fraction(result->type()) || op.type == "Identity") ? scaling : std::nullopt;
}

}  // namespace detector::onnx
