// The vector type of the instruction set being compiled.
//
// Everything in this folder has internal linkage and uses no template or inline function from elsewhere: those are weak
// symbols, and the linker could hand this object's AVX copy to a caller on a CPU without AVX.
#pragma once

#include <cstddef>
#include <cstdint>

// Arrays of sums stay in registers only if the loops over them are inlined and unrolled. Under a sanitizer that gains
// nothing and takes minutes to compile.
#ifdef DETECTOR_ROLLED_KERNELS
#define DETECTOR_ALWAYS_INLINE
#define DETECTOR_UNROLL
#else
#define DETECTOR_ALWAYS_INLINE __attribute__((always_inline))
#ifdef __clang__
#define DETECTOR_UNROLL _Pragma("unroll")
#else
#define DETECTOR_UNROLL _Pragma("GCC unroll 36")
#endif
#endif
#define DETECTOR_INLINE inline DETECTOR_ALWAYS_INLINE
#define DETECTOR_NOINLINE __attribute__((noinline))

#if defined(__FMA__) && (DETECTOR_LANES == 8 || (DETECTOR_LANES == 16 && defined(__AVX512DQ__)))
#define DETECTOR_X86_FMA
#if DETECTOR_LANES == 16
#define DETECTOR_AVX512
#endif
#endif

namespace detector::cpu {
namespace {

inline constexpr int kLanes = DETECTOR_LANES;
inline constexpr int kPanelVectors = DETECTOR_PANEL_VECTORS;
inline constexpr int kPanel = kPanelVectors * kLanes;
inline constexpr int kLineFloats = 16;
inline constexpr float kRounder = 0x1.8p23F;  ///< Adding it leaves the nearest integer in the low bits.
inline constexpr std::ptrdiff_t kWordBytes = sizeof(float);
inline constexpr std::ptrdiff_t kLineBytes = kLineFloats * kWordBytes;

using Vec = float __attribute__((vector_size(kLanes * sizeof(float))));
using Bits = std::int32_t __attribute__((vector_size(sizeof(Vec))));
using UnsignedBits = std::uint32_t __attribute__((vector_size(sizeof(Vec))));
// Clang lets only a typedef lower the alignment.
typedef float UnalignedVec __attribute__((vector_size(sizeof(Vec)), aligned(sizeof(float))));

DETECTOR_INLINE Vec load(const float* from) { return *reinterpret_cast<const UnalignedVec*>(from); }
DETECTOR_INLINE void store(float* to, Vec values) { *reinterpret_cast<UnalignedVec*>(to) = values; }
DETECTOR_INLINE Vec splat(float value) { return value - Vec{}; }

/// Keeps a loaded vector in a register. Compilers otherwise load it again for each use, and run out of load ports.
DETECTOR_INLINE Vec load_once(const float* from) {
  Vec values = load(from);
#ifdef DETECTOR_X86_FMA
  asm("" : "+v"(values));
#endif
  return values;
}

/// Keeps a constant from being hoisted out of a loop, where it would hold a register that the sums need.
DETECTOR_INLINE Vec zero_made_here() {
  Vec zero = {};
#ifdef DETECTOR_X86_FMA
  asm volatile("vxorps %0, %0, %0" : "=v"(zero));
#endif
  return zero;
}

/// sum += a·b. Left to itself, GCC reorders these across an unrolled loop and then spills the sums.
DETECTOR_INLINE void add_product(Vec& sum, Vec a, Vec b) {
#if defined(DETECTOR_X86_FMA) && !defined(__clang__)
  Vec result = sum;
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(result) : "v"(a), "v"(b));
  sum = result;
#else
  sum += a * b;
#endif
}

#if defined(__aarch64__) && DETECTOR_LANES == 4 && !defined(__clang__)
/// NEON multiplies by one lane, so a factor needs no broadcast.
DETECTOR_INLINE float as_factor(float value) { return value; }

DETECTOR_INLINE void add_product(Vec& sum, float a, Vec b) {
  Vec result = sum;
  asm volatile("fmla %0.4s, %2.4s, %1.s[0]" : "+w"(result) : "w"(a), "w"(b));
  sum = result;
}
#else
DETECTOR_INLINE Vec as_factor(float value) { return splat(value); }
#endif

/// sum += a·b, for a factor in memory that meets only this vector. AVX-512 broadcasts it within the same instruction.
DETECTOR_INLINE void add_lone_product(Vec& sum, const float& a, Vec b) {
#if defined(DETECTOR_AVX512) && !defined(__clang__)
  Vec result = sum;
  asm volatile("vfmadd231ps %2%{1to16%}, %1, %0" : "+v"(result) : "v"(b), "m"(a));
  sum = result;
#else
  add_product(sum, as_factor(a), b);
#endif
}

/// Hides how an address came about. Compilers otherwise keep a running copy of every address derived from it, which
/// takes more registers than there are.
template <class T>
DETECTOR_INLINE T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// NaN in either wins, so that a fault reaches the heads.
DETECTOR_INLINE Vec larger(Vec a, Vec b) {
  const Bits a_is_nan = a != a;  // NOLINT(misc-redundant-expression)
  return reinterpret_cast<Vec>(reinterpret_cast<Bits>(a > b ? a : b) | a_is_nan);
}

/// NaN stays NaN. GCC would compare and blend, which takes two or three times as long.
DETECTOR_INLINE Vec clamp(Vec x, Vec low, Vec high) {
#ifdef DETECTOR_X86_FMA
  asm("vmaxps %1, %2, %0" : "=v"(x) : "v"(x), "v"(low));
  asm("vminps %1, %2, %0" : "=v"(x) : "v"(x), "v"(high));
  return x;
#else
  x = low > x ? low : x;
  return high < x ? high : x;
#endif
}

DETECTOR_INLINE Bits lane_numbers() {
  Bits lane = {};
  DETECTOR_UNROLL for (int i = 0; i < kLanes; ++i) lane[i] = i;
  return lane;
}

/// All ones in the lanes below `count`.
DETECTOR_INLINE Bits first_lanes(int count) { return lane_numbers() < count; }

/// Zero wherever the mask is, even in place of a NaN.
DETECTOR_INLINE Vec masked(Vec values, Bits mask) {
  return reinterpret_cast<Vec>(reinterpret_cast<Bits>(values) & mask);
}

/// Lane i is lane source(i) of `low` followed by `high`.
template <class Source>
DETECTOR_INLINE Vec shuffle(Vec low, Vec high, const Source& source) {
#ifdef __clang__
  Vec result = {};
  DETECTOR_UNROLL for (int i = 0; i < kLanes; ++i) result[i] =
      source(i) < kLanes ? low[source(i)] : high[source(i) - kLanes];
  return result;
#else
  Bits sources = {};
  DETECTOR_UNROLL for (int i = 0; i < kLanes; ++i) sources[i] = source(i);
  return __builtin_shuffle(low, high, sources);
#endif
}

/// The same for sources that are known only at run time. They count modulo the lanes of both vectors.
DETECTOR_INLINE Vec permute(Vec low, Vec high, Bits sources) {
#if defined(DETECTOR_AVX512)
  asm("vpermt2ps %2, %1, %0" : "+v"(low) : "v"(sources), "v"(high));
  return low;
#else
  float both[2 * kLanes];
  store(both, low);
  store(both + kLanes, high);
  std::int32_t lanes[kLanes];
  __builtin_memcpy(lanes, &sources, sizeof lanes);
  float picked[kLanes];
  for (int i = 0; i < kLanes; ++i) picked[i] = both[lanes[i] & (2 * kLanes - 1)];
  return load(picked);
#endif
}

/// The same within one vector.
DETECTOR_INLINE Vec permute(Vec values, Bits sources) {
#ifdef __clang__
  Vec result = {};
  DETECTOR_UNROLL for (int i = 0; i < kLanes; ++i) result[i] = values[sources[i]];
  return result;
#else
  return __builtin_shuffle(values, sources);
#endif
}

DETECTOR_INLINE int smaller(int a, int b) { return a < b ? a : b; }
DETECTOR_INLINE int vectors_for(int channels) { return (channels + kLanes - 1) / kLanes; }

constexpr int lines_in(int vectors) { return (vectors * kLanes + kLineFloats - 1) / kLineFloats; }

// The caches, as __builtin_prefetch numbers them.
inline constexpr int kFirstLevel = 3;
inline constexpr int kSecondLevel = 2;

template <int Level = kFirstLevel>
DETECTOR_INLINE void prefetch(const void* at) {
  __builtin_prefetch(at, 0, Level);
}

/// Brings an array into the second-level cache at an even pace, while other work goes on.
class Prefetcher {
 public:
  Prefetcher() = default;
  /// There will be about `calls` fetches, each of at most that many lines.
  Prefetcher(const void* first, std::ptrdiff_t bytes, std::ptrdiff_t calls, int most_lines)
      : at_(static_cast<const char*>(first)) {
    if (calls == 0 || bytes == 0) return;
    const std::ptrdiff_t per_call = (bytes + calls - 1) / calls;
    lines_ = smaller(static_cast<int>((per_call + kLineBytes - 1) / kLineBytes), most_lines);
    step_ = (per_call + lines_ - 1) / lines_;
    if (step_ > kLineBytes) step_ = kLineBytes;
  }

  DETECTOR_INLINE void fetch() {
    for (int left = lines_; left > 0; --left, at_ += step_) prefetch<kSecondLevel>(at_);
  }

 private:
  const char* at_ = nullptr;
  std::ptrdiff_t step_ = 0;
  int lines_ = 0;
};

template <int N>
struct Count {
  static constexpr int kValue = N;
};

/// Calls `action` with Count<count>, for a count from 1 to Most.
template <int Most, class Action>
DETECTOR_INLINE void with_count(int count, const Action& action) {
  if constexpr (Most > 1) {
    if (count < Most) return with_count<Most - 1>(count, action);
  }
  action(Count<Most>{});
}

}  // namespace
}  // namespace detector::cpu
