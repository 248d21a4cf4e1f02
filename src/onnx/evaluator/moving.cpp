// The operators that rearrange values without looking at them.
#include <algorithm>
#include <numeric>

#include "onnx/evaluator/call.h"

namespace detector::onnx {
namespace {

using Int = std::int64_t;

Outputs reshape(const Call& call) {
  const Array& x = call.in();
  Integers dims = call.setting(1).integers();
  for (std::size_t axis = 0; axis < dims.size() && axis < x.dims().size(); ++axis) {
    if (dims[axis] == 0 && call.op.integer("allowzero", 0) == 0) dims[axis] = x.dims()[axis];
  }
  if (const auto open = std::find(dims.begin(), dims.end(), -1); open != dims.end()) {
    *open = 1;
    *open = x.size() / std::max<Int>(element_count(dims), 1);
  }
  return {x.reshaped(dims)};
}

Outputs flatten(const Call& call) {
  const Integers& dims = call.in().dims();
  const auto cut = dims.begin() + (call.op.integer("axis", 1) == call.in().rank() ? call.in().rank() : call.axis(1));
  return {call.in().reshaped({element_count({dims.begin(), cut}), element_count({cut, dims.end()})})};
}

Outputs squeeze(const Call& call) {
  const Array& x = call.in();
  Integers axes = call.list("axes", 1);
  for (Int& axis : axes) axis = wrapped(axis, x.rank());
  Integers dims;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool dropped = axes.empty() ? x.dims()[axis] == 1 : std::count(axes.begin(), axes.end(), axis) > 0;
    if (!dropped || (x.dims()[axis] != 1 && call.op.integer(kIfOneAttribute, 0) != 0)) dims.push_back(x.dims()[axis]);
  }
  return {x.reshaped(dims)};
}

Outputs unsqueeze(const Call& call) {
  Integers dims = call.in().dims();
  Integers axes = call.list("axes", 1);
  if (axes.size() > kMaxRank) throw Unfit("it adds ", axes.size(), " axes");
  for (Int& axis : axes) axis = wrapped(axis, static_cast<Int>(dims.size() + axes.size()));
  std::sort(axes.begin(), axes.end());
  for (const Int axis : axes) dims.insert(dims.begin() + wrapped(axis, static_cast<Int>(dims.size()) + 1), 1);
  return {call.in().reshaped(dims)};
}

Array transposed(const Call& call, const Array& x, const Integers& order) {
  Integers axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::is_permutation(axes.begin(), axes.end(), order.begin(), order.end()))
    throw Unfit("its order of axes does not fit ", describe_dims(x.dims()));
  const Integers all_strides = strides_of(x.dims());
  Integers dims;
  Integers strides;
  for (const Int axis : order) {
    dims.push_back(x.dims()[axis]);
    strides.push_back(all_strides[axis]);
  }
  return strided(call, x, dims, strides);
}

Outputs transpose(const Call& call) {
  Integers reversed(call.in().rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return {transposed(call, call.in(), call.op.integers("perm", reversed))};
}

Outputs slice(const Call& call) {
  const Array& x = call.in();
  const Integers starts = call.list("starts", 1);
  const Integers ends = call.list("ends", 2);
  Integers axes = call.list("axes", 3);
  Integers steps = call.list("steps", 4);
  if (steps.empty()) steps.assign(starts.size(), 1);
  if (axes.empty()) {
    axes.resize(starts.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size() ||
      starts.size() > kMaxRank) {
    throw Unfit("its starts, ends, axes and steps do not fit each other");
  }
  Integers dims = x.dims();
  Integers strides = strides_of(dims);
  Int offset = 0;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const Int axis = wrapped(axes[i], x.rank());
    const Int side = dims[axis];
    if (steps[i] == 0) throw Unfit("a step is 0");
    if (side == 0) continue;
    const Int step = std::clamp(steps[i], -side, side);
    const Int back = step < 0 ? 1 : 0;
    const Int start = std::clamp<Int>(starts[i] < 0 ? starts[i] + side : starts[i], 0, side - back);
    const Int end = std::clamp<Int>(ends[i] < 0 ? ends[i] + side : ends[i], -back, side - back);
    dims[axis] = std::max<Int>(0, (end - start + step + (step < 0 ? 1 : -1)) / step);
    offset += start * strides[axis];
    if (dims[axis] > 1) strides[axis] *= step;
  }
  return {strided(call, x, dims, strides, offset)};
}

Outputs split(const Call& call) {
  const Array& x = call.in();
  const int axis = call.axis(0);
  const Int side = x.dims()[axis];
  const auto parts = static_cast<Int>(call.op.outputs.size());
  Integers sizes = call.list("split", 1);
  if (sizes.empty()) {
    const Int most = (side + parts - 1) / parts;
    for (Int part = 0; part < parts; ++part) sizes.push_back(std::clamp<Int>(side - part * most, 0, most));
  }
  const Integers strides = strides_of(x.dims());
  Outputs outputs;
  Int first = 0;
  for (std::size_t part = 0; part < sizes.size() && part < call.op.outputs.size(); ++part) {
    Integers dims = x.dims();
    dims[axis] = sizes[part];
    if (sizes[part] < 0 || sizes[part] > side - first) break;
    outputs.push_back(strided(call, x, dims, strides, first * strides[axis]));
    first += sizes[part];
  }
  if (first != side || outputs.size() != call.op.outputs.size()) throw Unfit("its parts do not add up to ", side);
  return outputs;
}

Outputs concatenate(const Call& call) {
  const int axis = call.axis(0);
  Integers dims = call.in().dims();
  ElementType type = call.in().type();
  for (std::size_t i = 1; i < call.count(); ++i) {
    Integers other = call.in(i).dims();
    if (other.size() == dims.size()) other[axis] = dims[axis] += other[axis];
    if (other != dims)
      throw Unfit("the shapes ", describe_dims(call.in().dims()), " and ", describe_dims(call.in(i).dims()),
                  " do not fit");
    if (has_fraction(call.in(i).type())) type = call.in(i).type();
  }
  if (!call.known()) return {Array(type, dims)};
  return {by_type(type, [&](auto zero) {
    using T = decltype(zero);
    std::vector<T> out = call.allocate<T>(dims);
    const Around whole(dims, axis);
    Int first = 0;
    for (std::size_t i = 0; i < call.count(); ++i) {
      const std::shared_ptr<const T> values = call.in(i).values<T>();
      const Int run = call.in(i).dims()[axis] * whole.inner;
      for (Int row = 0; run > 0 && row < whole.outer; ++row) {
        std::copy_n(values.get() + row * run, run, out.data() + row * whole.length * whole.inner + first);
      }
      first += run;
    }
    return make_array(type, dims, std::move(out));
  })};
}

Outputs expand(const Call& call) {
  return {broadcast(call, call.in(), broadcast_dims(call.in().dims(), call.setting(1).integers()))};
}

Outputs tile(const Call& call) {
  Array result = call.in();
  const Integers repeats = call.setting(1).integers();
  if (repeats.size() != result.dims().size()) throw Unfit("it needs a count for each axis");
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (repeats[axis] == 1) continue;
    const Around around(result.dims(), axis);
    Integers dims = result.dims();
    dims[axis] = element_count({repeats[axis], around.length});
    const Int run = around.length * around.inner;
    result = strided(call, result, {around.outer, repeats[axis], run}, {run, 0, 1}).reshaped(dims);
  }
  return {result};
}

Outputs move_blocks(const Call& call) {
  const Array& x = call.in();
  const Int s = call.op.integer("blocksize", 0);
  if (x.rank() != 4 || s < 1 || s > kMaxArrayValues) throw Unfit("it needs four axes and a block size");
  const Int n = x.dims()[0];
  const Int c = x.dims()[1];
  const Int h = x.dims()[2];
  const Int w = x.dims()[3];
  if (call.op.type == "SpaceToDepth") {
    const Array moved = transposed(call, x.reshaped({n, c, h / s, s, w / s, s}), {0, 3, 5, 1, 2, 4});
    return {moved.reshaped({n, c * s * s, h / s, w / s})};
  }
  const Int depth = c / (s * s);
  const Array moved = call.op.text("mode", "DCR") == "DCR"
                          ? transposed(call, x.reshaped({n, s, s, depth, h, w}), {0, 3, 4, 1, 5, 2})
                          : transposed(call, x.reshaped({n, depth, s, s, h, w}), {0, 1, 4, 2, 5, 3});
  return {moved.reshaped({n, depth, h * s, w * s})};
}

}  // namespace

const OperatorTable& moving_operators() {
  static const OperatorTable table = {
      {"Concat", concatenate},
      {"DepthToSpace", move_blocks},
      {"Expand", expand},
      {"Flatten", flatten},
      {"Reshape", reshape},
      {"Slice", slice},
      {"SpaceToDepth", move_blocks},
      {"Split", split},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze},
  };
  return table;
}

}  // namespace detector::onnx
