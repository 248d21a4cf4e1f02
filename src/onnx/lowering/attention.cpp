// Recognising attention: a MatMul of the values with a softmax of a MatMul of queries and keys. The indices of those
// three views tell the heads, the areas and the channels, in whatever order the file has its axes.
#include <algorithm>
#include <utility>

#include "onnx/lowering/lowering.h"

namespace detector::onnx {
namespace {

using Int = std::int64_t;

[[noreturn]] void refuse() { throw Unfit("it is supported only in attention among the pixels of a feature map"); }

/// A stack of matrices, followed back through the operators that at most scale or transpose each one.
struct Matrices {
  const Operator* origin = nullptr;
  float scale = 1;
  bool transposed = false;
};

Matrices trace(const Folding& folding, ValueId value) {
  Matrices found;
  while ((found.origin = folding.file.producer_of(value)) != nullptr) {
    const Operator& op = *found.origin;
    if (const std::optional<Scaling> scaling = scaling_at(folding, op)) {
      found.scale *= scaling->factor;
      value = scaling->input;
      continue;
    }
    if (op.type != "Transpose" && op.type != "Reshape") break;
    const Integers& dims = folding.dims(value);
    const Integers& before = folding.dims(op.input(0));
    if (dims.size() < 2 || before.size() < 2) break;
    Integers swap_of_last_two;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) swap_of_last_two.push_back(static_cast<Int>(axis));
    std::swap(swap_of_last_two.back(), swap_of_last_two[dims.size() - 2]);
    if (op.type == "Transpose" ? op.integers("perm") != swap_of_last_two
                               : !std::equal(dims.end() - 2, dims.end(), before.end() - 2))
      break;
    found.transposed = found.transposed != (op.type == "Transpose");
    value = op.input(0);
  }
  return found;
}

/// The softmax of a stack, if it is one and is over the last axis.
std::optional<Normalization> softmax_of(const Folding& folding, const Matrices& matrices) {
  const std::optional<Normalization> found =
      matrices.origin == nullptr ? std::nullopt : normalization_at(folding, *matrices.origin);
  const bool fits = found && found->formula.kind != NormalizeChannels::Kind::relu && found->formula.epsilon == 0 &&
                    found->axis == folding.array(found->input).rank() - 1;
  return fits ? found : std::nullopt;
}

/// Queries, keys or values: a stack of matrices, each a run of channels by a run of pixels of one image.
class Operand {
 public:
  struct Corner {
    Int image;
    Int channel;
    Int pixel;
  };

  Operand(Lowering& to, ValueId value, bool channels_last) : view(to.view(value)) {
    const Integers& dims = view.indices.dims();
    if (dims.size() < 2 || view.indices.size() == 0) refuse();
    channels = dims[dims.size() - (channels_last ? 1 : 2)];
    pixels = dims[dims.size() - (channels_last ? 2 : 1)];
    const Shape source = to.shape(view.source);
    const auto plane = static_cast<Int>(source.pixels());
    const std::shared_ptr<const Int> indices = view.indices.values<Int>();
    for (const Int* matrix = indices.get(); matrix != indices.get() + view.indices.size();
         matrix += channels * pixels) {
      const Corner corner{matrix[0] / plane / source.c, matrix[0] / plane % source.c, matrix[0] % plane};
      if (plane % pixels != 0 || corner.pixel % pixels != 0) refuse();
      for (Int c = 0; c < channels; ++c) {
        for (Int pixel = 0; pixel < pixels; ++pixel) {
          if (matrix[channels_last ? pixel * channels + c : c * pixels + pixel] != matrix[0] + c * plane + pixel)
            refuse();
        }
      }
      corners.push_back(corner);
    }
  }

  /// Where the heads lie, given the head of each matrix.
  Attention::Channels place(const std::vector<Int>& heads) const {
    std::map<Int, Int> firsts;
    for (std::size_t i = 0; i < heads.size(); ++i) firsts[heads[i]] = corners[i].channel;
    const Int first = firsts[0];
    const Int stride = firsts.size() > 1 ? firsts[1] - first : 0;
    for (std::size_t i = 0; i < heads.size(); ++i) {
      if (corners[i].channel != first + heads[i] * stride) refuse();
    }
    return {static_cast<int>(first), static_cast<int>(stride)};
  }

  bool has_pixels_of(const Operand& other) const {
    const auto same = [](const Corner& a, const Corner& b) { return a.image == b.image && a.pixel == b.pixel; };
    return pixels == other.pixels &&
           std::equal(corners.begin(), corners.end(), other.corners.begin(), other.corners.end(), same);
  }

  View view;
  Int channels = 0;
  Int pixels = 0;
  std::vector<Corner> corners;
};

}  // namespace

View attention_view(Lowering& to, const Operator& op) {
  const Folding& folding = to.folding;
  // Either shares · values, with a row for each query, or values · sharesᵀ, with a column for each.
  const bool rows = softmax_of(folding, trace(folding, op.input(0))).has_value();
  const Matrices shares = trace(folding, op.input(rows ? 0 : 1));
  const std::optional<Normalization> softmax = softmax_of(folding, shares);
  if (!softmax || shares.transposed == rows) refuse();
  const Matrices products = trace(folding, softmax->input);
  if (products.origin == nullptr || products.origin->type != "MatMul") refuse();
  const int left = products.transposed ? 1 : 0;
  const Operand queries(to, products.origin->input(left), !products.transposed);
  const Operand keys(to, products.origin->input(1 - left), products.transposed);
  const Operand values(to, op.input(rows ? 1 : 0), rows);
  const Integers& dims = folding.dims(op.outputs[0]);
  const Int matrix = values.channels * values.pixels;
  if (!keys.has_pixels_of(queries) || !values.has_pixels_of(queries) ||
      element_count(dims) != values.view.indices.size())
    refuse();

  std::map<Int, Int> head_by_channel;
  for (const Operand::Corner& corner : queries.corners) head_by_channel[corner.channel] = 0;
  Int count = 0;
  for (auto& [channel, head] : head_by_channel) head = count++;
  std::vector<Int> heads;
  heads.reserve(queries.corners.size());
  for (const Operand::Corner& corner : queries.corners) heads.push_back(head_by_channel[corner.channel]);

  const auto plane = static_cast<Int>(to.shape(queries.view.source).pixels());
  shape_of({1, count * values.channels, 1, 1});
  const Attention attention{static_cast<int>(count),
                            static_cast<int>(queries.channels),
                            static_cast<int>(values.channels),
                            static_cast<int>(plane / queries.pixels),
                            products.scale * queries.view.scale * keys.view.scale,
                            queries.place(heads),
                            keys.place(heads),
                            values.place(heads)};
  const NodeId node = to.add(attention, {queries.view.source, keys.view.source, values.view.source});

  to.folding.evaluator.allocate(element_count(dims));
  Integers indices(element_count(dims));
  for (std::size_t i = 0; i < heads.size(); ++i) {
    const Operand::Corner& corner = values.corners[i];
    const Int first = (corner.image * count + heads[i]) * values.channels * plane + corner.pixel;
    for (Int c = 0; c < values.channels; ++c) {
      for (Int pixel = 0; pixel < values.pixels; ++pixel) {
        indices[i * matrix + (rows ? pixel * values.channels + c : c * values.pixels + pixel)] =
            first + c * plane + pixel;
      }
    }
  }
  return {node, Array(ElementType::int64, dims, std::move(indices)), shares.scale * values.view.scale};
}

}  // namespace detector::onnx
