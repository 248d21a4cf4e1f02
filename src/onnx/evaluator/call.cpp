#include "onnx/evaluator/call.h"

#include <algorithm>

namespace detector::onnx {

const Array& Call::in(std::size_t index) const {
  if (!has(index)) throw Unfit("it lacks input ", index);
  return *inputs_[index];
}

bool Call::known() const {
  return std::all_of(inputs_.begin(), inputs_.end(),
                     [](const Array* input) { return input == nullptr || input->known(); });
}

const Array& Call::setting(std::size_t index) const {
  if (!in(index).known()) throw UnknownShape();
  spend(in(index).size());
  return in(index);
}

float Call::scalar(std::size_t index, float if_absent) const {
  if (!has(index)) return if_absent;
  if (in(index).size() != 1) throw Unfit("input ", index, " should be one number");
  return setting(index).reals()[0];
}

Integers Call::list(const char* attribute, std::size_t index) const {
  return has(index) ? setting(index).integers() : op.integers(attribute);
}

int Call::axis(std::int64_t otherwise) const {
  return static_cast<int>(wrapped(op.integer("axis", otherwise), in().rank()));
}

std::int64_t wrapped(std::int64_t index, std::int64_t size) {
  if (index < -size || index >= size) throw Unfit("the index ", index, " is out of range for ", size);
  return index < 0 ? index + size : index;
}

Integers strides_of(const Integers& dims) {
  element_count(dims);
  Integers strides(dims.size(), 1);
  for (std::size_t axis = dims.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * dims[axis];
  return strides;
}

Around::Around(const Integers& dims, int axis)
    : outer(element_count({dims.begin(), dims.begin() + axis})),
      length(dims[axis]),
      inner(element_count({dims.begin() + axis + 1, dims.end()})) {}

Array strided(const Call& call, const Array& source, const Integers& dims, const Integers& strides,
              std::int64_t offset) {
  if (!source.known()) return {source.type(), dims};
  // Axes that follow on from each other become one, so that the innermost loop is long.
  element_count(dims);
  Integers sides = {1};
  Integers steps = {0};
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    if (sides.back() != 1 && steps.back() != strides[axis] * dims[axis]) {
      sides.push_back(1);
      steps.push_back(0);
    }
    sides.back() *= dims[axis];
    steps.back() = strides[axis];
  }
  return by_type(source.type(), [&](auto zero) {
    using T = decltype(zero);
    std::vector<T> out = call.allocate<T>(dims);
    const std::shared_ptr<const T> values = source.values<T>();
    const std::int64_t run = sides.back();
    const std::int64_t step = steps.back();
    Integers place(sides.size());
    std::int64_t from = offset;
    for (T* to = out.data(); to != out.data() + out.size(); to += run) {
      const T* first = values.get() + from;
      for (std::int64_t i = 0; i < run; ++i) to[i] = first[i * step];
      for (std::size_t axis = sides.size() - 1; axis-- > 0;) {
        from += steps[axis];
        if (++place[axis] < sides[axis]) break;
        from -= steps[axis] * std::exchange(place[axis], 0);
      }
    }
    return make_array(source.type(), dims, std::move(out));
  });
}

Array taken(const Call& call, const Array& source, const Integers& dims, const Integers& places) {
  return by_type(source.type(), [&](auto zero) {
    using T = decltype(zero);
    std::vector<T> out = call.allocate<T>(dims);
    const std::shared_ptr<const T> values = source.values<T>();
    std::transform(places.begin(), places.end(), out.begin(),
                   [&values](std::int64_t place) { return values.get()[place]; });
    return make_array(source.type(), dims, std::move(out));
  });
}

Integers broadcast_dims(const Integers& a, const Integers& b) {
  Integers dims = a.size() > b.size() ? a : b;
  const Integers& shorter = a.size() > b.size() ? b : a;
  auto side = dims.rbegin();
  for (auto other = shorter.rbegin(); other != shorter.rend(); ++other, ++side) {
    if (*side != *other && *side != 1 && *other != 1)
      throw Unfit("the shapes ", describe_dims(a), " and ", describe_dims(b), " do not fit");
    if (*side == 1) *side = *other;
  }
  return dims;
}

Array broadcast(const Call& call, const Array& source, const Integers& dims) {
  if (broadcast_dims(source.dims(), dims) != dims)
    throw Unfit("a tensor of ", describe_dims(source.dims()), " cannot fill ", describe_dims(dims));
  if (source.size() == element_count(dims)) return source.reshaped(dims);
  Integers strides = strides_of(source.dims());
  for (int axis = 0; axis < source.rank(); ++axis) {
    if (source.dims()[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), dims.size() - strides.size(), 0);
  return strided(call, source, dims, strides);
}

}  // namespace detector::onnx
