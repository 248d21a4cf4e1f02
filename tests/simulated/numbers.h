// Half and TF32 rounding, written apart from the product's so that neither can hide a fault in the other.
#pragma once

#include <cstddef>
#include <cstdint>

namespace detector::simulated {

/// To nearest even; overflow gives infinity.
std::uint16_t to_half(float value);
float from_half(std::uint16_t bits);

/// Keeps 10 bits of the mantissa.
float to_tf32(float value);

/// Whether the CPU has AVX2, FMA and F16C.
bool has_wide_vectors();

/// Halves or floats in device memory.
struct Array {
  void* data = nullptr;
  bool half = false;

  Array() = default;
  Array(const void* begin, bool is_half) : data(const_cast<void*>(begin)), half(is_half) {}

  std::size_t element_bytes() const { return half ? 2 : 4; }

  /// `count` elements, `step` apart, from the element `first` on.
  void load(std::size_t first, std::size_t step, std::size_t count, float* to) const;
  void store(std::size_t first, std::size_t step, std::size_t count, const float* from) const;
};

}  // namespace detector::simulated
