// A tensor of any rank, as an ONNX file holds them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "base/floats.h"
#include "base/text.h"
#include "onnx/fields.h"

namespace detector::onnx {

/// Something in the file is invalid, or beyond what we run. Whoever catches it knows which file and node to name.
class Unfit : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Unfit(const char* start, const Parts&... rest) : std::runtime_error(concat(start, rest...)) {}
};

/// Numbered as in onnx.proto.
enum class ElementType {
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
};

/// Throws Unfit for strings, complex numbers and the types of 8 bits or fewer with a fraction.
ElementType element_type(std::int64_t number);
bool has_fraction(ElementType type);
/// Whether values are held as floats. Integers of 8 bits are, since only quantised weights have them in bulk.
bool is_real(ElementType type);

constexpr std::size_t kMaxRank = 8;
constexpr std::int64_t kMaxArrayValues = std::int64_t{1} << 30;

/// Throws Unfit if a side is negative or a limit above is passed.
std::int64_t element_count(const Integers& dims);
/// "1x84x8400"
std::string describe_dims(const Integers& dims);
/// Towards zero; what is out of range goes to the nearest end, and NaN to 0.
std::int64_t truncated(double value);

/// Immutable, and cheap to copy. The values lie in row-major order, or are not known.
class Array {
 public:
  Array(ElementType type, Integers dims);
  /// These keep the values in the form that `is_real` chooses.
  Array(ElementType type, Integers dims, LazyFloats values);
  Array(ElementType type, Integers dims, Integers values);

  ElementType type() const { return type_; }
  const Integers& dims() const { return dims_; }
  int rank() const { return static_cast<int>(dims_.size()); }
  std::int64_t size() const { return size_; }
  bool known() const { return reals_ || integers_; }

  /// The same values. Throws Unfit if their number differs.
  Array reshaped(Integers dims) const;
  /// Floats of all widths are kept as they are.
  Array cast(ElementType type) const;

  // These convert as needed, and throw Unfit if the values are not known.
  LazyFloats lazy_reals() const;
  Floats reals() const { return lazy_reals().read(); }
  Integers integers() const;
  /// `T` is float or std::int64_t.
  template <class T>
  std::shared_ptr<const T> values() const;

 private:
  ElementType type_;
  Integers dims_;
  std::int64_t size_;
  std::optional<LazyFloats> reals_;
  std::shared_ptr<const Integers> integers_;
};

template <>
std::shared_ptr<const float> Array::values<float>() const;
template <>
std::shared_ptr<const std::int64_t> Array::values<std::int64_t>() const;

}  // namespace detector::onnx
