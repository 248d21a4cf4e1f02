// The multiply-add of the products, which is all that differs between their kinds of arithmetic. A word is one float,
// or with DETECTOR_PAIRS two 16-bit values whose products go to the same sum.
#pragma once

#include "backends/cpu/kernels/simd.h"

namespace detector::cpu {
namespace {

#ifndef DETECTOR_PAIRS

inline constexpr bool kPairs = false;
using WordVec = Vec;

DETECTOR_INLINE auto broadcast_word(const float* word) { return as_factor(*word); }

template <class Factor>
DETECTOR_INLINE void add_word_product(Vec& sum, Factor a, Vec b) {
  add_product(sum, a, b);
}

DETECTOR_INLINE void add_lone_word_product(Vec& sum, const float* a, Vec b) { add_lone_product(sum, *a, b); }

DETECTOR_INLINE Vec sums_as_floats(Vec sums) { return sums; }

#else

inline constexpr bool kPairs = true;
#if defined(__AVX2__) && !defined(__AVX512VNNI__) && !defined(__AVXVNNI__)
inline constexpr float kPairSpeedUp = 1.4F;  ///< A multiply and an add share three ports, so 1.5 is the most.
#else
inline constexpr float kPairSpeedUp = 2;
#endif
/// Unsigned, so that it wraps around.
using WordVec = std::uint16_t __attribute__((vector_size(sizeof(Vec))));

DETECTOR_INLINE Vec broadcast_word(const float* word) {
  std::int32_t bits = 0;
  __builtin_memcpy(&bits, word, sizeof bits);
  return reinterpret_cast<Vec>(bits + Bits{});
}

DETECTOR_INLINE void add_word_product(Vec& sum, Vec a, Vec b) {
  Vec result = sum;
#if defined(DETECTOR_PORTABLE)
  const auto high = [](Vec words) { return reinterpret_cast<Bits>(words) >> 16; };
  const auto low = [](Vec words) { return reinterpret_cast<Bits>(reinterpret_cast<UnsignedBits>(words) << 16) >> 16; };
  result =
      reinterpret_cast<Vec>(reinterpret_cast<UnsignedBits>(result) + reinterpret_cast<UnsignedBits>(low(a) * low(b)) +
                            reinterpret_cast<UnsignedBits>(high(a) * high(b)));
#elif defined(__AVX512VNNI__) && (DETECTOR_LANES == 16 || defined(__AVX512VL__))
  asm volatile("vpdpwssd %2, %1, %0" : "+v"(result) : "v"(a), "v"(b));
#elif defined(__AVXVNNI__)
  asm volatile("%{vex%} vpdpwssd %2, %1, %0" : "+x"(result) : "x"(a), "x"(b));
#elif defined(__AVX2__)
  Vec products;
  asm volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(result), "=&x"(products) : "x"(a), "x"(b));
#elif defined(__SSE2__)
  asm volatile("pmaddwd %2, %1\n\tpaddd %1, %0" : "+x"(result), "+x"(a) : "x"(b));
#elif defined(DETECTOR_FP16_PAIRS)
  asm volatile("fmla %0.8h, %1.8h, %2.8h" : "+w"(result) : "w"(a), "w"(b));
#else
#error "this instruction set has no 16-bit multiply-add"
#endif
  sum = result;
}

DETECTOR_INLINE void add_lone_word_product(Vec& sum, const float* a, Vec b) {
#if defined(__AVX512VNNI__) && defined(DETECTOR_AVX512) && !defined(DETECTOR_PORTABLE)
  Vec result = sum;
  asm volatile("vpdpwssd %2%{1to16%}, %1, %0" : "+v"(result) : "v"(b), "m"(*a));
  sum = result;
#else
  add_word_product(sum, broadcast_word(a), b);
#endif
}

DETECTOR_INLINE Vec sums_as_floats(Vec sums) {
#ifdef DETECTOR_FP16_PAIRS
  // Each half of a word has a sum of its own.
  Vec low;
  asm("fcvtl %1.4s, %0.4h\n\tfcvtl2 %0.4s, %0.8h\n\tfaddp %0.4s, %1.4s, %0.4s" : "+w"(sums), "=&w"(low));
  return sums;
#else
  return __builtin_convertvector(reinterpret_cast<Bits>(sums), Vec);
#endif
}

#endif

}  // namespace
}  // namespace detector::cpu
