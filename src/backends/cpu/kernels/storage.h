// Loads and stores of FP16 tensors. Arithmetic on them is in FP32; a value beyond 65,504 is stored as infinity.
#pragma once

#include "backends/cpu/kernels.h"
#include "backends/cpu/kernels/simd.h"

namespace detector::cpu {
namespace {

/// Without instructions that convert, only the tests' portable kernels store FP16.
#if defined(DETECTOR_X86_FMA) || defined(__aarch64__) || defined(DETECTOR_PORTABLE)
inline constexpr bool kStoresFp16 = true;
#else
inline constexpr bool kStoresFp16 = false;
#endif

using Fp16 = std::uint16_t;
typedef Fp16 Fp16Vec __attribute__((vector_size(kLanes * sizeof(Fp16)), aligned(sizeof(Fp16))));

DETECTOR_INLINE Vec load(const Fp16* from) {
  Vec values;
#if defined(DETECTOR_X86_FMA)
  asm("vcvtph2ps %1, %0" : "=v"(values) : "m"(*reinterpret_cast<const Fp16Vec*>(from)));
#elif defined(__aarch64__) && DETECTOR_LANES == 4
  asm("fcvtl %0.4s, %1.4h" : "=w"(values) : "w"(*reinterpret_cast<const Fp16Vec*>(from)));
#else
  float lanes[kLanes];
  widen_each(from, lanes, kLanes);
  values = load(lanes);
#endif
  return values;
}

DETECTOR_INLINE Vec load_once(const Fp16* from) { return load(from); }

DETECTOR_INLINE void store(Fp16* to, Vec values) {
#if defined(DETECTOR_X86_FMA)
  Fp16Vec halves;
  asm("vcvtps2ph $0, %1, %0" : "=v"(halves) : "v"(values));  // To a register, which is quicker than to memory.
  *reinterpret_cast<Fp16Vec*>(to) = halves;
#elif defined(__aarch64__) && DETECTOR_LANES == 4
  Fp16Vec halves;
  asm("fcvtn %0.4h, %1.4s" : "=w"(halves) : "w"(values));
  *reinterpret_cast<Fp16Vec*>(to) = halves;
#else
  float lanes[kLanes];
  store(lanes, values);
  narrow_each(lanes, to, kLanes);
#endif
}

/// Calls `action` with a value of the type that the storage holds.
template <class Action>
DETECTOR_INLINE auto with_element(Storage storage, const Action& action) {
  if constexpr (kStoresFp16) {
    if (storage == Storage::fp16) return action(Fp16{});
  }
  return action(float{});
}

}  // namespace
}  // namespace detector::cpu
