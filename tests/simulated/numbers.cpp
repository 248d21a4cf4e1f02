#include "simulated/numbers.h"

#include <cmath>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace detector::simulated {
namespace {

constexpr std::uint16_t kSign = 0x8000;
constexpr std::uint16_t kInfinity = 0x7C00;
constexpr std::uint16_t kNan = 0x7E00;
constexpr unsigned kDroppedBits = 13;
constexpr std::uint32_t kBiasDifference = (127 - 15) << 10;

std::uint32_t bits_of(float value) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

float float_of(std::uint32_t bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// The bits above the dropped ones, rounded to nearest even.
std::uint32_t shorten(std::uint32_t bits) { return (bits + 0xFFF + ((bits >> kDroppedBits) & 1U)) >> kDroppedBits; }

// Both convert whole vectors only, and return how many elements that was.
#ifdef __x86_64__
__attribute__((target("avx2,f16c"))) std::size_t widen(const std::uint16_t* from, std::size_t count, float* to) {
  std::size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i))));
  }
  return i;
}

__attribute__((target("avx2,f16c"))) std::size_t narrow(const float* from, std::size_t count, std::uint16_t* to) {
  std::size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    const __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to + i), halves);
  }
  return i;
}
#else
std::size_t widen(const std::uint16_t*, std::size_t, float*) { return 0; }
std::size_t narrow(const float*, std::size_t, std::uint16_t*) { return 0; }
#endif

}  // namespace

std::uint16_t to_half(float value) {
  const std::uint32_t sign = std::signbit(value) ? kSign : 0;
  const float size = std::fabs(value);
  if (std::isnan(value)) return sign | kNan;
  if (size >= 65520) return sign | kInfinity;
  if (size < 0x1p-14F) return sign | static_cast<std::uint32_t>(std::nearbyint(size * 0x1p24F));
  return sign | (shorten(bits_of(size)) - kBiasDifference);
}

float from_half(std::uint16_t bits) {
  const std::uint32_t rest = bits & ~std::uint32_t{kSign};
  float size = float_of((rest + kBiasDifference) << kDroppedBits);
  if (rest < 0x400) size = static_cast<float>(rest) * 0x1p-24F;
  if (rest >= kInfinity) size = rest == kInfinity ? INFINITY : NAN;
  return (bits & kSign) != 0 ? -size : size;
}

float to_tf32(float value) { return std::isnan(value) ? value : float_of(shorten(bits_of(value)) << kDroppedBits); }

bool has_wide_vectors() {
#ifdef __x86_64__
  // GCC 9 cannot ask for F16C, but every CPU with the other two has it.
  static const bool has = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  return has;
#else
  return false;
#endif
}

void Array::load(std::size_t first, std::size_t step, std::size_t count, float* to) const {
  if (half) {
    const std::uint16_t* const from = static_cast<std::uint16_t*>(data) + first;
    const std::size_t done = step == 1 && has_wide_vectors() ? widen(from, count, to) : 0;
    for (std::size_t i = done; i < count; ++i) to[i] = from_half(from[i * step]);
  } else if (step == 1) {
    std::memcpy(to, static_cast<float*>(data) + first, count * sizeof(float));
  } else {
    for (std::size_t i = 0; i < count; ++i) to[i] = static_cast<float*>(data)[first + i * step];
  }
}

void Array::store(std::size_t first, std::size_t step, std::size_t count, const float* from) const {
  if (half) {
    std::uint16_t* const to = static_cast<std::uint16_t*>(data) + first;
    const std::size_t done = step == 1 && has_wide_vectors() ? narrow(from, count, to) : 0;
    for (std::size_t i = done; i < count; ++i) to[i * step] = to_half(from[i]);
  } else if (step == 1) {
    std::memcpy(static_cast<float*>(data) + first, from, count * sizeof(float));
  } else {
    for (std::size_t i = 0; i < count; ++i) static_cast<float*>(data)[first + i * step] = from[i];
  }
}

}  // namespace detector::simulated
