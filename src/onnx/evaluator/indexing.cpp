// The operators that make, or go by, shapes and indices.
#include <algorithm>
#include <cmath>

#include "onnx/evaluator/call.h"

namespace detector::onnx {
namespace {

using Int = std::int64_t;

Array list_of(Integers values) {
  const auto size = static_cast<Int>(values.size());
  return make_array(ElementType::int64, {size}, std::move(values));
}

Outputs shape(const Call& call) {
  const Integers& dims = call.in().dims();
  const Int rank = call.in().rank();
  const auto bound = [&](const char* attribute, Int otherwise) {
    const Int value = call.op.integer(attribute, otherwise);
    return dims.begin() + std::clamp<Int>(value < 0 ? value + rank : value, 0, rank);
  };
  return {list_of({bound("start", 0), std::max(bound("start", 0), bound("end", rank))})};
}

Outputs size(const Call& call) { return {make_array(ElementType::int64, {}, Integers{call.in().size()})}; }

Outputs constant_of_shape(const Call& call) {
  const auto given = call.op.attributes.find("value");
  const Array zero = make_array(ElementType::float32, {}, std::vector<float>{0});
  const Array value = given == call.op.attributes.end() ? zero : given->second.tensor.value_or(zero);
  return {broadcast(call, value.reshaped({}), call.setting(0).integers())};
}

Outputs range(const Call& call) {
  const double start = call.scalar(0, 0);
  const double step = call.scalar(2, 1);
  const Integers dims = {std::max<Int>(truncated(std::ceil((call.scalar(1, 0) - start) / step)), 0)};
  std::vector<float> values = call.allocate<float>(dims);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(start + step * static_cast<double>(i));
  return {make_array(call.in().type(), dims, std::move(values))};
}

Outputs gather(const Call& call) {
  const Array& x = call.in();
  const int axis = call.axis(0);
  Integers dims = x.dims();
  dims.insert(dims.erase(dims.begin() + axis), call.in(1).dims().begin(), call.in(1).dims().end());
  if (!call.known()) return {Array(x.type(), dims)};
  const Around around(x.dims(), axis);
  const Integers indices = call.setting(1).integers();
  Integers places = call.allocate<Int>(dims);
  auto place = places.begin();
  for (Int outer = 0; place != places.end(); ++outer) {
    for (const Int index : indices) {
      const Int first = (outer * around.length + wrapped(index, around.length)) * around.inner;
      for (Int inner = 0; inner < around.inner; ++inner) *place++ = first + inner;
    }
  }
  return {taken(call, x, dims, places)};
}

/// The place in the first input of each of the indices, for GatherElements and ScatterElements.
Integers element_places(const Call& call) {
  const Integers& dims = call.in().dims();
  const Integers& index_dims = call.in(1).dims();
  const int axis = call.axis(0);
  if (index_dims.size() != dims.size()) throw Unfit("its indices have the wrong number of axes");
  const Integers strides = strides_of(dims);
  Integers places = call.setting(1).integers();
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Int index = std::exchange(places[i], 0);
    auto rest = static_cast<Int>(i);
    for (int along = call.in().rank(); along-- > 0; rest /= index_dims[along]) {
      places[i] += wrapped(along == axis ? index : rest % index_dims[along], dims[along]) * strides[along];
    }
  }
  return places;
}

/// The shape of what the indices of GatherND or ScatterND select.
Integers selected_dims(const Call& call) {
  const Integers& dims = call.in().dims();
  Integers result = call.in(1).dims();
  if (call.op.integer("batch_dims", 0) != 0) throw Unfit("batch_dims is not supported");
  if (result.empty() || result.back() < 1 || result.back() > call.in().rank())
    throw Unfit("its indices do not fit ", describe_dims(dims));
  const Int depth = result.back();
  result.pop_back();
  result.insert(result.end(), dims.begin() + depth, dims.end());
  return result;
}

Integers selected_places(const Call& call) {
  const Integers& dims = call.in().dims();
  Integers places = call.allocate<Int>(selected_dims(call));
  const Integers strides = strides_of(dims);
  const Int depth = call.in(1).dims().back();
  const Integers indices = call.setting(1).integers();
  auto index = indices.begin();
  for (auto place = places.begin(); place != places.end();) {
    Int first = 0;
    for (Int axis = 0; axis < depth; ++axis) first += wrapped(*index++, dims[axis]) * strides[axis];
    for (Int inner = 0; inner < strides[depth - 1]; ++inner) *place++ = first + inner;
  }
  return places;
}

Outputs gather_by_places(const Call& call) {
  const bool elements = call.op.type == "GatherElements";
  const Integers dims = elements ? call.in(1).dims() : selected_dims(call);
  if (!call.known()) return {Array(call.in().type(), dims)};
  return {taken(call, call.in(), dims, elements ? element_places(call) : selected_places(call))};
}

Outputs scatter(const Call& call) {
  const Array& x = call.in();
  if (call.op.text("reduction", "none") != "none") throw Unfit("a reduction is not supported");
  if (!call.known()) return {Array(x.type(), x.dims())};
  const Integers places = call.op.type == "ScatterElements" ? element_places(call) : selected_places(call);
  if (call.in(2).size() != static_cast<Int>(places.size())) throw Unfit("its updates do not fit its indices");
  return {by_type(x.type(), [&](auto zero) {
    using T = decltype(zero);
    std::vector<T> out = call.allocate<T>(x.dims());
    std::copy_n(x.values<T>().get(), out.size(), out.begin());
    const std::shared_ptr<const T> updates = call.in(2).values<T>();
    for (std::size_t i = 0; i < places.size(); ++i) out[places[i]] = updates.get()[i];
    return make_array(x.type(), x.dims(), std::move(out));
  })};
}

Outputs non_zero(const Call& call) {
  const Array& x = call.setting(0);
  const Floats values = x.reals();
  const Int found = std::count_if(values.begin(), values.end(), [](float value) { return value != 0; });
  const Integers dims = {x.rank(), found};
  const Integers strides = strides_of(x.dims());
  Integers out = call.allocate<Int>(dims);
  for (Int place = 0, column = 0; column < found; ++place) {
    if (values[place] == 0) continue;
    for (int axis = 0; axis < x.rank(); ++axis) out[axis * found + column] = place / strides[axis] % x.dims()[axis];
    ++column;
  }
  return {make_array(ElementType::int64, dims, std::move(out))};
}

Outputs pad(const Call& call) {
  const Array& x = call.in();
  const Integers pads = call.list("pads", 1);
  if (call.op.text("mode", "constant") != "constant" || call.has(3))
    throw Unfit("only constant borders on all axes are supported");
  if (pads.size() != 2 * x.dims().size()) throw Unfit("it needs two borders for each axis");
  Integers dims = x.dims();
  for (int axis = 0; axis < x.rank(); ++axis) {
    for (const Int border : {pads[axis], pads[axis + x.rank()]})
      dims[axis] += std::clamp(border, -kMaxArrayValues, kMaxArrayValues);
  }
  if (!call.known()) return {Array(x.type(), dims)};
  std::vector<float> out = call.allocate<float>(dims);
  const Floats values = call.setting(0).reals();
  const float fill = call.scalar(2, call.op.real("value", 0));
  const Integers strides = strides_of(x.dims());
  for (std::size_t i = 0; i < out.size(); ++i) {
    Int place = 0;
    auto rest = static_cast<Int>(i);
    for (int axis = x.rank(); place >= 0 && axis-- > 0; rest /= dims[axis]) {
      const Int at = rest % dims[axis] - std::clamp(pads[axis], -kMaxArrayValues, kMaxArrayValues);
      place = at < 0 || at >= x.dims()[axis] ? -1 : place + at * strides[axis];
    }
    out[i] = place < 0 ? fill : values[place];
  }
  return {make_array(x.type(), dims, std::move(out))};
}

Outputs triangle(const Call& call) {
  const Array& x = call.in();
  if (x.rank() < 2) throw Unfit("it needs two axes");
  if (!call.known()) return {Array(x.type(), x.dims())};
  const Int shift = truncated(call.scalar(1, 0));
  const bool upper = call.op.integer("upper", 1) != 0;
  const Int columns = x.dims().back();
  const Int rows = x.dims()[x.rank() - 2];
  std::vector<float> out = call.allocate<float>(x.dims());
  const Floats values = x.reals();
  for (Int row = 0, place = 0; place < x.size(); row = (row + 1) % rows) {
    for (Int column = 0; column < columns; ++column, ++place) {
      if (upper ? column - row >= shift : column - row <= shift) out[place] = values[place];
    }
  }
  return {make_array(x.type(), x.dims(), std::move(out))};
}

}  // namespace

const OperatorTable& indexing_operators() {
  static const OperatorTable table = {
      {"ConstantOfShape", constant_of_shape},
      {"Gather", gather},
      {"GatherElements", gather_by_places},
      {"GatherND", gather_by_places},
      {"NonZero", non_zero},
      {"Pad", pad},
      {"Range", range},
      {"ScatterElements", scatter},
      {"ScatterND", scatter},
      {"Shape", shape},
      {"Size", size},
      {"Trilu", triangle},
  };
  return table;
}

}  // namespace detector::onnx
