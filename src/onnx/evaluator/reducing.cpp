// The operators that sum, rank or select along axes.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "onnx/evaluator/call.h"

namespace detector::onnx {
namespace {

using Int = std::int64_t;
constexpr float kFar = std::numeric_limits<float>::infinity();

template <class Formula>
Array reduce_axis(const Call& call, const Array& x, int axis, float start, Formula formula) {
  Integers dims = x.dims();
  dims[axis] = 1;
  if (!x.known()) return {x.type(), dims};
  const Around around(x.dims(), axis);
  std::vector<float> out = call.allocate<float>(dims);
  std::fill(out.begin(), out.end(), start);
  call.spend(x.size());
  const Floats values = x.reals();
  const float* value = values.data();
  for (float* row = out.data(); value != values.end(); row += around.inner) {
    for (Int along = 0; along < around.length; ++along) {
      for (Int inner = 0; inner < around.inner; ++inner) row[inner] = formula(row[inner], *value++);
    }
  }
  return make_array(x.type(), dims, std::move(out));
}

Array without_axes(const Call& call, const Array& x, const std::vector<bool>& dropped) {
  if (call.op.integer("keepdims", 1) != 0) return x;
  Integers dims;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!dropped[axis]) dims.push_back(x.dims()[axis]);
  }
  return x.reshaped(dims);
}

Outputs reduce(const Call& call) {
  Array x = call.in();
  const Integers axes = call.list("axes", 1);
  std::vector<bool> chosen(x.rank(), axes.empty() && call.op.integer("noop_with_empty_axes", 0) == 0);
  for (const Int axis : axes) chosen[wrapped(axis, x.rank())] = true;
  const std::string& type = call.op.type;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!chosen[axis]) continue;
    const float share = type == "ReduceMean" ? 1 / static_cast<float>(x.dims()[axis]) : 1;
    if (type == "ReduceMax") {
      x = reduce_axis(call, x, axis, -kFar, [](float a, float b) { return std::max(a, b); });
    } else if (type == "ReduceMin") {
      x = reduce_axis(call, x, axis, kFar, [](float a, float b) { return std::min(a, b); });
    } else if (type == "ReduceProd") {
      x = reduce_axis(call, x, axis, 1, [](float a, float b) { return a * b; });
    } else {
      x = reduce_axis(call, x, axis, 0, [share](float a, float b) { return a + b * share; });
    }
  }
  return {without_axes(call, x, chosen)};
}

/// The `count` best values along the axis, and their indices. The lower index wins a tie, unless `last_wins`.
Outputs best_along(const Call& call, int axis, Int count, bool largest, bool last_wins) {
  const Array& x = call.in();
  const Around around(x.dims(), axis);
  if (count < 0 || count > around.length) throw Unfit("it takes ", count, " of ", around.length, " values");
  Integers dims = x.dims();
  dims[axis] = count;
  if (!x.known()) return {Array(x.type(), dims), Array(ElementType::int64, dims)};
  std::vector<float> best = call.allocate<float>(dims);
  Integers indices = call.allocate<Int>(dims);
  call.spend(4 * x.size());
  const Floats values = x.reals();
  std::vector<std::pair<float, Int>> ranked(best.empty() ? 0 : around.length);
  for (Int line = 0; !best.empty() && line < around.outer * around.inner; ++line) {
    const Int outer = line / around.inner;
    const Int inner = line % around.inner;
    const auto value = [&](Int along) { return values[(outer * around.length + along) * around.inner + inner]; };
    for (Int along = 0; along < around.length; ++along) {
      ranked[along] = {std::isnan(value(along)) ? kFar
                       : largest                ? -value(along)
                                                : value(along),
                       last_wins ? -along : along};
    }
    std::partial_sort(ranked.begin(), ranked.begin() + count, ranked.end());
    for (Int rank = 0; rank < count; ++rank) {
      const Int place = (outer * count + rank) * around.inner + inner;
      indices[place] = std::abs(ranked[rank].second);
      best[place] = value(indices[place]);
    }
  }
  return {make_array(x.type(), dims, std::move(best)), make_array(ElementType::int64, dims, std::move(indices))};
}

Outputs top_k(const Call& call) {
  const Int count = call.has(1) ? truncated(call.scalar(1, 0)) : call.op.integer("k", 0);
  return best_along(call, call.axis(-1), count, call.op.integer("largest", 1) != 0, false);
}

Outputs arg_max(const Call& call) {
  std::vector<bool> dropped(call.in().rank());
  dropped[call.axis(0)] = true;
  return {without_axes(call, best_along(call, call.axis(0), 1, true, call.op.integer("select_last_index", 0) != 0)[1],
                       dropped)};
}

Outputs softmax(const Call& call) {
  const Array& x = call.in();
  // Before operator set 13 it spans the axis and all that follow.
  const bool flat = call.opset() < 13;
  Around around(x.dims(), call.axis(flat ? 1 : -1));
  if (flat) around.length *= std::exchange(around.inner, 1);
  if (!x.known()) return {x};
  std::vector<float> out = call.allocate<float>(x.dims());
  const Floats values = x.reals();
  for (Int line = 0; !out.empty() && line < around.outer * around.inner; ++line) {
    const Int first = line / around.inner * around.length * around.inner + line % around.inner;
    const Int end = first + around.length * around.inner;
    float largest = -kFar;
    float sum = 0;
    for (Int at = first; at < end; at += around.inner) largest = std::max(largest, values[at]);
    for (Int at = first; at < end; at += around.inner) sum += out[at] = std::exp(values[at] - largest);
    for (Int at = first; at < end; at += around.inner) out[at] /= sum;
  }
  return {make_array(x.type(), x.dims(), std::move(out))};
}

Outputs multiply_matrices(const Call& call) {
  Array a = call.in();
  Array b = call.in(1);
  if (a.rank() == 0 || b.rank() == 0) throw Unfit("it needs an axis in each input");
  if (a.rank() == 1) a = a.reshaped({1, a.size()});
  if (b.rank() == 1) b = b.reshaped({b.size(), 1});
  const Int rows = a.dims()[a.rank() - 2];
  const Int depth = a.dims().back();
  const Int columns = b.dims().back();
  if (b.dims()[b.rank() - 2] != depth)
    throw Unfit("the shapes ", describe_dims(a.dims()), " and ", describe_dims(b.dims()), " do not fit");
  const Integers batch = broadcast_dims({a.dims().begin(), a.dims().end() - 2}, {b.dims().begin(), b.dims().end() - 2});
  const auto batch_of = [&batch](Int height, Int width) {
    Integers dims = batch;
    dims.insert(dims.end(), {height, width});
    return dims;
  };
  Integers dims = batch;
  if (call.in().rank() > 1) dims.push_back(rows);
  if (call.in(1).rank() > 1) dims.push_back(columns);
  if (!call.known()) return {Array(a.type(), dims)};
  std::vector<float> out = call.allocate<float>(dims);
  call.spend(element_count(dims) * depth);
  const Floats left = broadcast(call, a, batch_of(rows, depth)).reals();
  const Floats right = broadcast(call, b, batch_of(depth, columns)).reals();
  for (Int row = 0; row * columns < element_count(dims); ++row) {
    for (Int k = 0; k < depth; ++k) {
      const float* factors = right.data() + (row / rows * depth + k) * columns;
      for (Int column = 0; column < columns; ++column)
        out[row * columns + column] += left[row * depth + k] * factors[column];
    }
  }
  return {make_array(a.type(), dims, std::move(out))};
}

/// Each box is two corners, or else a centre and a size.
float overlap(const float* a, const float* b, bool centred) {
  float shared = 1;
  float areas[2] = {1, 1};
  for (int axis = 0; axis < 2; ++axis) {
    float low = -kFar;
    float high = kFar;
    for (int which = 0; which < 2; ++which) {
      const float* box = (which == 0 ? a : b) + axis;
      const float first = centred ? box[0] - box[2] / 2 : std::min(box[0], box[2]);
      const float last = centred ? box[0] + box[2] / 2 : std::max(box[0], box[2]);
      areas[which] *= last - first;
      low = std::max(low, first);
      high = std::min(high, last);
    }
    shared *= std::max(high - low, 0.F);
  }
  return shared / (areas[0] + areas[1] - shared);
}

Outputs non_max_suppression(const Call& call) {
  const Integers& dims = call.setting(1).dims();
  if (dims.size() != 3 || call.setting(0).dims() != Integers{dims[0], dims[2], 4})
    throw Unfit("its boxes do not fit its scores");
  const Floats boxes = call.in().reals();
  const Floats scores = call.in(1).reals();
  const Int most = truncated(call.scalar(2, 0));
  const float limit = call.scalar(3, 0);
  const float threshold = call.scalar(4, -kFar);
  const bool centred = call.op.integer("center_point_box", 0) != 0;
  Integers selected;
  for (Int line = 0; !scores.empty() && line < dims[0] * dims[1]; ++line) {
    std::vector<std::pair<float, Int>> ranked;
    for (Int box = 0; box < dims[2]; ++box) {
      if (const float score = scores[line * dims[2] + box]; score > threshold) ranked.emplace_back(-score, box);
    }
    std::sort(ranked.begin(), ranked.end());
    std::vector<const float*> kept;
    for (auto entry = ranked.begin(); entry != ranked.end() && static_cast<Int>(kept.size()) < most; ++entry) {
      const float* box = boxes.data() + 4 * (line / dims[1] * dims[2] + entry->second);
      call.spend(8 * static_cast<Int>(kept.size() + 1));
      if (std::any_of(kept.begin(), kept.end(),
                      [&](const float* winner) { return overlap(winner, box, centred) > limit; }))
        continue;
      kept.push_back(box);
      selected.insert(selected.end(), {line / dims[1], line % dims[1], entry->second});
    }
  }
  const auto rows = static_cast<Int>(selected.size() / 3);
  return {make_array(ElementType::int64, {rows, 3}, std::move(selected))};
}

}  // namespace

const OperatorTable& reducing_operators() {
  static const OperatorTable table = {
      {"ArgMax", arg_max},    {"MatMul", multiply_matrices}, {"NonMaxSuppression", non_max_suppression},
      {"ReduceMax", reduce},  {"ReduceMean", reduce},        {"ReduceMin", reduce},
      {"ReduceProd", reduce}, {"ReduceSum", reduce},         {"Softmax", softmax},
      {"TopK", top_k},
  };
  return table;
}

}  // namespace detector::onnx
