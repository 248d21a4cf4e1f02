// From floats to pairs of 16-bit values, with scales that need no calibration.
//
// Each row of inputs, and each filter, is divided by a scale that brings its Euclidean norm under a limit. By the
// Cauchy-Schwarz inequality no sum of their products, whole or partial, can then exceed the product of the two limits,
// whatever the values are. A row that holds NaN or infinity gets a scale of NaN or infinity, which its sums then take
// on.
//
// A vector of words holds two vectors of channels, lane by lane. A last, lone vector is paired with its own upper half.
#pragma once

#include "backends/cpu/kernels/storage.h"
#include "backends/cpu/kernels/winograd_points.h"
#include "backends/cpu/kernels/words.h"

namespace detector::cpu {
namespace {

#ifdef DETECTOR_FP16_PAIRS
/// Sums are FP16 too. They stay under 2¹⁵, and are short because each step rounds them.
inline constexpr const char* kPairFormat = "fp16";
inline constexpr int kMostPairChannels = 128;
inline constexpr float kInputNorm = 128;
inline constexpr float kWeightNorm = 256;
inline constexpr float kLargestWeight = kWeightNorm;

/// Of a·factor and b·factor.
DETECTOR_INLINE Vec make_pairs(Vec a, Vec b, Vec factor) {
  a *= factor;
  b *= factor;
  asm("fcvtn %0.4h, %0.4s\n\tfcvtn %1.4h, %1.4s\n\tzip1 %0.8h, %0.8h, %1.8h" : "+w"(a), "+w"(b));
  return a;
}
#else
/// Rounding adds at most 0.5 to a value, and 15 to a weight after Winograd's transform. These limits leave room
/// for that under 32,767 for a value or an input's norm, and 65,535 for a filter's. The product is under 2³¹.
inline constexpr const char* kPairFormat = "int16";
inline constexpr int kMostPairChannels = 1024;
inline constexpr float kInputNorm = 32700;
inline constexpr float kWeightNorm = 64700;
inline constexpr float kLargestWeight = 32700;

/// Of a·factor and b·factor.
DETECTOR_INLINE Vec make_pairs(Vec a, Vec b, Vec factor) {
  auto low = reinterpret_cast<UnsignedBits>(a * factor + kRounder);
  const auto high = reinterpret_cast<UnsignedBits>(b * factor + kRounder);
#if defined(DETECTOR_AVX512) && !defined(__clang__)
  constexpr std::uint64_t kUpperBytes = 0xCCCCCCCCCCCCCCCC;
  const Bits lower_bytes = (lane_numbers() % 4) * 0x04040000 + 0x01000000;
  asm("vpshufb %2, %1, %0%{%3%}" : "+v"(low) : "v"(high), "v"(lower_bytes), "Yk"(kUpperBytes));
  return reinterpret_cast<Vec>(low);
#else
  low = (low & 0xFFFFU) | high << 16;
  return reinterpret_cast<Vec>(low);
#endif
}
#endif

/// Never below 1e-15, so that its reciprocal is finite and it covers values whose squares were flushed to zero.
DETECTOR_INLINE Vec norm_of(Vec squares) {
  squares += 1e-30F;
#if defined(DETECTOR_X86_FMA)
  asm("vsqrtps %0, %0" : "+v"(squares));
#else
  DETECTOR_UNROLL for (int i = 0; i < kLanes; ++i) squares[i] = __builtin_sqrtf(squares[i]);
#endif
  return squares;
}

/// Leaves in lane i of the first row the sum of row i. Every row is summed in the same order.
template <int Side = kLanes / 2>
DETECTOR_INLINE void sum_across(Vec (&rows)[kLanes]) {
  DETECTOR_UNROLL for (int r = 0; r < Side; ++r) {
    const Vec upper = rows[r];
    const Vec lower = rows[r + Side];
    rows[r] = shuffle(upper, lower, [](int i) { return (i & Side) != 0 ? kLanes + i : i; }) +
              shuffle(upper, lower, [](int i) { return (i & Side) != 0 ? kLanes + i - Side : i + Side; });
  }
  if constexpr (Side > 1) sum_across<Side / 2>(rows);
}

/// The norms of up to kLanes rows.
template <class Element>
DETECTOR_INLINE Vec row_norms(const Element* in, std::ptrdiff_t stride, int rows, int channels, const float* gains) {
  constexpr int kChains = 4;
  Vec squares[kLanes];
  const int whole = channels - channels % kLanes;
  DETECTOR_UNROLL for (int first = 0; first < kLanes; first += kChains) {
    Vec sums[kChains] = {};
    if (first < rows) {
      const Element* row[kChains];
      DETECTOR_UNROLL for (int r = 0; r < kChains; ++r) row[r] = in + smaller(first + r, rows - 1) * stride;
      for (int c = 0; c < whole; c += kLanes) {
        const Vec gain = load_once(gains + c);
        DETECTOR_UNROLL for (int r = 0; r < kChains; ++r) {
          const Vec values = load(row[r] + c) * gain;
          sums[r] += values * values;
        }
      }
      if (whole < channels) {
        DETECTOR_UNROLL for (int r = 0; r < kChains; ++r) {
          const Vec values = masked(load(row[r] + whole) * load(gains + whole), first_lanes(channels - whole));
          sums[r] += values * values;
        }
      }
    }
    DETECTOR_UNROLL for (int r = 0; r < kChains; ++r) squares[first + r] = sums[r];
  }
  sum_across(squares);
  return norm_of(squares[0]);
}

/// `chunk_stride` leads from one line of the row's words to the next.
template <class Element>
DETECTOR_INLINE void quantize_row(const Element* in, int channels, const float* gains, Bits last_lanes, Vec factor,
                                  float* out, std::ptrdiff_t chunk_stride) {
  const auto values = [&](std::ptrdiff_t c) { return load(in + c) * load(gains + c); };
  const std::ptrdiff_t last = (channels - 1) / kLanes * kLanes;
  std::ptrdiff_t c = 0;
  for (; c + kLanes < last; c += 2 * kLanes) {
    store(out, make_pairs(values(c), values(c + kLanes), factor));
    out += (c / 2 + kLanes) % kLineFloats == 0 ? chunk_stride - kLineFloats + kLanes : kLanes;
  }
  const Vec tail = masked(values(last), last_lanes);
  if (c < last) return store(out, make_pairs(values(c), tail, factor));
  store(out, make_pairs(tail, shuffle(tail, tail, [](int i) { return i ^ kLanes / 2; }), factor));
}

template <class Element, bool Grouped>
DETECTOR_NOINLINE void quantize_rows(const Quantization& quantization) {
  const Quantization q = quantization;
  const auto* in = static_cast<const Element*>(q.in);
  const Bits last_lanes = first_lanes((q.channels - 1) % kLanes + 1);
  // The norms are a batch ahead, as their roots and reciprocals take long to arrive.
  alignas(Vec) float factors[2][kLanes];
  alignas(Vec) float scales[2][kLanes];
  for (int first = 0, batch = 0; first < q.rows + kLanes; first += kLanes, batch ^= 1) {
    if (first < q.rows) {
      const Vec scale =
          row_norms(in + first * q.in_stride, q.in_stride, q.rows - first, q.channels, q.gains) * (1 / kInputNorm);
      store(scales[batch], scale);
      store(factors[batch], 1.0F / scale);
      if (!Grouped) store(q.scales + first, scale);
    }
    if (first == 0) continue;
    const int end = smaller(first, q.rows);
    for (int row = first - kLanes, lane = 0; row < end; ++row, ++lane) {
      if (Grouped) q.scales[q.scale_offsets[row]] = scales[batch ^ 1][lane];
      quantize_row(in + row * q.in_stride, q.channels, q.gains, last_lanes, splat(factors[batch ^ 1][lane]),
                   q.words + (Grouped ? q.word_offsets[row] : row * q.word_stride),
                   Grouped ? winograd::kGroupRows * winograd::kChunk : kLineFloats);
    }
  }
}

inline void quantize(const Quantization& q) {
  if (q.word_offsets != nullptr) return quantize_rows<float, true>(q);
  with_element(q.storage, [&](auto element) { quantize_rows<decltype(element), false>(q); });
}

/// `points(weights, visit)` visits each of the Count values that one channel's weights become in a product.
template <int Count, class Points>
DETECTOR_INLINE void fit_points(const WeightPanel& panel, int taps, float* scales, const Points& points) {
  for (int f = 0; f < panel.width; f += kLanes) {
    Vec squares[Count] = {};
    Vec largest = {};
    for (std::ptrdiff_t c = 0; c < panel.channels; ++c) {
      const Vec factor = splat(1 / panel.gains[c]);
      points(panel.values + c * taps * panel.width + f, [&](int point, Vec value) DETECTOR_ALWAYS_INLINE {
        const Vec weight = value * factor;
        const Vec square = weight * weight;
        squares[point] += square;
        largest = square > largest ? square : largest;
      });
    }
    Vec scale = larger(norm_of(largest) * (1 / kLargestWeight), load(scales + f));
    for (const Vec sum : squares) scale = larger(norm_of(sum) * (1 / kWeightNorm), scale);
    store(scales + f, scale);
  }
}

inline void fit_scales(const WeightPanel& panel, float* scales) {
  using winograd::kMatrixSide;
  if (panel.winograd_step == 0) {
    return fit_points<1>(panel, 1, scales, [](const float* weights, const auto& visit) { visit(0, load(weights)); });
  }
  with_count<2>(panel.winograd_step, [&](auto step) {
    using Points = winograd::Points<decltype(step)::kValue>;
    fit_points<winograd::kMatrices>(
        panel, winograd::kTaps, scales, [&](const float* weights, const auto& visit) DETECTOR_ALWAYS_INLINE {
          const auto tap = [&](int index) { return load(weights + index * panel.width); };
          Vec columns[3][kMatrixSide];
          DETECTOR_UNROLL for (int x = 0; x < 3; ++x) Points::from_taps(tap(x), tap(3 + x), tap(6 + x), columns[x]);
          DETECTOR_UNROLL for (int i = 0; i < kMatrixSide; ++i) {
            Vec row[kMatrixSide];
            Points::from_taps(columns[0][i], columns[1][i], columns[2][i], row);
            DETECTOR_UNROLL for (int j = 0; j < kMatrixSide; ++j) visit(i * kMatrixSide + j, row[j]);
          }
        });
  });
}

/// Rounds one channel's 3×3 weights. The centre takes up what the others lose, so that their sum stays right. Nearby
/// pixels are much alike, so that cancels most of the error.
DETECTOR_INLINE void round_taps(Vec (&taps)[winograd::kTaps], int step) {
  constexpr int kCentre = winograd::kTaps / 2;
  const float middle = step == 1 ? winograd::kMiddleTapFactor : 1;
  DETECTOR_UNROLL for (int tap = 0; tap < winograd::kTaps; ++tap) {
    if (tap == kCentre) continue;
    const Vec rounded = (taps[tap] + kRounder) - kRounder;
    taps[kCentre] += (taps[tap] - rounded) * (tap % 2 == 1 ? middle : middle * middle);
    taps[tap] = rounded;
  }
}

inline void quantize_weights(const WeightPanel& panel, const float* scales, float* words) {
  const int taps = panel.winograd_step == 0 ? 1 : winograd::kTaps;
  const std::ptrdiff_t width = panel.width;
  for (int f = 0; f < width; f += kLanes) {
    const Vec factor = 1.0F / load(scales + f);
    for (int word = 0; word < panel.channels / 2; ++word) {
      const int first = word / kLanes * 2 * kLanes;
      const int low = first + word % kLanes;
      const int channels[2] = {low, low + (first + kLanes < panel.channels ? kLanes : kLanes / 2)};
      Vec halves[2][winograd::kTaps];
      for (int half = 0; half < 2; ++half) {
        const float* from = panel.values + channels[half] * taps * width + f;
        const float over_gain = 1 / panel.gains[channels[half]];
        for (int tap = 0; tap < taps; ++tap) halves[half][tap] = load(from + tap * width) * over_gain * factor;
        if (taps > 1) round_taps(halves[half], panel.winograd_step);
      }
      for (int tap = 0; tap < taps; ++tap) {
        store(words + (word * taps + tap) * width + f, make_pairs(halves[0][tap], halves[1][tap], splat(1)));
      }
    }
  }
}

}  // namespace
}  // namespace detector::cpu
