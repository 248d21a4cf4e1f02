// IEEE half precision, as a storage format. Arithmetic is always done in float.
#pragma once

#include <cstdint>
#include <cstring>

#include "base/host_device.h"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace detector {

struct Half {
  std::uint16_t bits;
};

constexpr float kLargestHalf = 65504;

/// Rounds to nearest, ties to even; from 65520 on the result is infinity.
DETECTOR_HOST_DEVICE Half to_half(float value) {
#ifdef __CUDA_ARCH__
  return {__half_as_ushort(__float2half_rn(value))};
#else
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  const std::uint32_t sign = bits >> 16 & 0x8000U;
  bits &= 0x7FFFFFFFU;
  std::uint32_t magnitude = 0;
  if (bits >= 0x47800000U) {
    magnitude = bits > 0x7F800000U ? 0x7E00U : 0x7C00U;
  } else if (bits >= 0x38800000U) {
    magnitude = (bits - 0x38000000U + 0xFFFU + (bits >> 13 & 1U)) >> 13;
  } else {
    // Floats just above 0.5 are spaced as the subnormal halves are, so this sum does the rounding.
    const float shifted = (value < 0 ? -value : value) + 0.5F;
    std::memcpy(&magnitude, &shifted, sizeof magnitude);
    magnitude -= 0x3F000000U;
  }
  return {static_cast<std::uint16_t>(sign | magnitude)};
#endif
}

DETECTOR_HOST_DEVICE float to_float(Half half) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(half.bits));
#else
  const std::uint32_t magnitude = half.bits & 0x7FFFU;
  float value = static_cast<float>(magnitude) * 0x1p-24F;
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  if (magnitude >= 0x400U) bits = (magnitude << 13) + (magnitude >= 0x7C00U ? 0x70000000U : 0x38000000U);
  bits |= (half.bits & 0x8000U) << 16;
  std::memcpy(&value, &bits, sizeof value);
  return value;
#endif
}

}  // namespace detector
