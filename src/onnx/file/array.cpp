#include "onnx/file/array.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

namespace detector::onnx {
namespace {

Integers to_integers(const Floats& values) {
  Integers whole(values.size());
  std::transform(values.begin(), values.end(), whole.begin(), truncated);
  return whole;
}

std::vector<float> to_reals(const Integers& values) {
  std::vector<float> reals(values.size());
  std::transform(values.begin(), values.end(), reals.begin(),
                 [](std::int64_t value) { return static_cast<float>(value); });
  return reals;
}

}  // namespace

ElementType element_type(std::int64_t number) {
  if ((number < 1 || number > 13 || number == 8) && number != 16)
    throw Unfit("element type ", number, " is not supported");
  return static_cast<ElementType>(number);
}

bool has_fraction(ElementType type) {
  using E = ElementType;
  return type == E::float32 || type == E::float16 || type == E::float64 || type == E::bfloat16;
}

bool is_real(ElementType type) { return has_fraction(type) || type == ElementType::uint8 || type == ElementType::int8; }

std::int64_t element_count(const Integers& dims) {
  if (dims.size() > kMaxRank) throw Unfit("a tensor has ", dims.size(), " axes, over the limit of ", kMaxRank);
  // An empty tensor's other sides count too, so that no product of sides can overflow.
  std::int64_t count = 1;
  for (const std::int64_t side : dims) {
    if (side < 0) throw Unfit("a tensor is shaped ", describe_dims(dims));
    if (side > kMaxArrayValues || (count *= std::max<std::int64_t>(side, 1)) > kMaxArrayValues) {
      throw Unfit("a tensor of ", describe_dims(dims), " is over the limit of ", kMaxArrayValues, " values");
    }
  }
  return std::count(dims.begin(), dims.end(), 0) > 0 ? 0 : count;
}

std::string describe_dims(const Integers& dims) {
  std::string text;
  for (const std::int64_t side : dims) text += concat(text.empty() ? "" : "x", side);
  return text.empty() ? "scalar" : text;
}

std::int64_t truncated(double value) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (std::isnan(value)) return 0;
  return value >= 0x1p63 ? Limits::max() : value <= -0x1p63 ? Limits::min() : static_cast<std::int64_t>(value);
}

Array::Array(ElementType type, Integers dims) : type_(type), dims_(std::move(dims)), size_(element_count(dims_)) {}

Array::Array(ElementType type, Integers dims, LazyFloats values) : Array(type, std::move(dims)) {
  if (values.size() != static_cast<std::size_t>(size_))
    throw Unfit("a tensor of ", describe_dims(dims_), " has ", values.size(), " values");
  if (is_real(type)) {
    reals_ = std::move(values);
  } else {
    integers_ = std::make_shared<const Integers>(to_integers(values.read()));
  }
}

Array::Array(ElementType type, Integers dims, Integers values) : Array(type, std::move(dims)) {
  if (values.size() != static_cast<std::size_t>(size_))
    throw Unfit("a tensor of ", describe_dims(dims_), " has ", values.size(), " values");
  if (is_real(type)) {
    reals_ = to_reals(values);
  } else {
    integers_ = std::make_shared<const Integers>(std::move(values));
  }
}

Array Array::reshaped(Integers dims) const {
  if (element_count(dims) != size_)
    throw Unfit("a tensor of ", describe_dims(dims_), " cannot become ", describe_dims(dims));
  Array copy = *this;
  copy.dims_ = std::move(dims);
  return copy;
}

Array Array::cast(ElementType type) const {
  if (!known()) return {type, dims_};
  if (has_fraction(type)) return {type, dims_, lazy_reals()};
  if (type != ElementType::boolean) return {type, dims_, integers()};
  const Floats values = reals();
  Integers truths(values.size());
  std::transform(values.begin(), values.end(), truths.begin(), [](float value) { return value != 0; });
  return {type, dims_, std::move(truths)};
}

LazyFloats Array::lazy_reals() const {
  if (!known()) throw Unfit("it needs a constant where the value depends on the picture");
  return reals_ ? *reals_ : to_reals(*integers_);
}

Integers Array::integers() const { return integers_ ? *integers_ : to_integers(reals()); }

template <>
std::shared_ptr<const float> Array::values<float>() const {
  const auto owner = std::make_shared<const Floats>(reals());
  return {owner, owner->data()};
}

template <>
std::shared_ptr<const std::int64_t> Array::values<std::int64_t>() const {
  const std::shared_ptr<const Integers> owner = integers_ ? integers_ : std::make_shared<const Integers>(integers());
  return {owner, owner->data()};
}

}  // namespace detector::onnx
