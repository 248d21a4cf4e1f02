// The matrix product behind every direct convolution.
#pragma once

#include "backends/cpu/kernels/tile.h"

namespace detector::cpu {
namespace {

// 6 rows by 2 vectors: 12 sums, 2 weights and a broadcast fill 15 of AVX2's 16 registers; with 32 registers a panel has
// 4 vectors. Two FMA pipes of latency 4 need 8 independent sums, so a single vector takes 8 rows.
constexpr int tile_rows(int vectors) { return vectors == 1 ? 8 : 6; }
inline constexpr int kDepthUnroll = 4;
inline constexpr int kStemDepth = 9;
inline constexpr int kOverlapStride = 6;  ///< Two pixels of three colours.
inline constexpr int kOverlap = 3;

struct Prefetchers {
  Prefetcher weights;
  Prefetcher inputs;
};

/// Swish follows each tile rather than each panel, so that its divisions and the next tile's products overlap.
DETECTOR_INLINE bool swishes_tiles(const Epilogue& epilogue) {
  return epilogue.curve.activation == Activation::swish && epilogue.residual == nullptr;
}

/// The rows from `row` to `end`, a multiple of Rows, of the panel that starts at `filter`.
template <int Rows, int Vectors, class Inputs>
DETECTOR_NOINLINE void multiply_tiles(const Product& product, std::ptrdiff_t filter, const float* panel,
                                      std::ptrdiff_t row, std::ptrdiff_t end, Prefetchers& prefetchers) {
  constexpr int kWidth = Vectors * kLanes;
  const bool in_registers = product.epilogue.curve.activation == Activation::linear;
  const bool bends = in_registers && product.epilogue.curve.kink != 0;
  const bool adds = in_registers && product.epilogue.residual != nullptr;
  const bool bends_again = product.epilogue.final_kink != 0;
  Prefetchers ahead = prefetchers;
  for (; row < end; row += Rows) {
    const Product& p = *opaque(&product);
    const Epilogue& epilogue = p.epilogue;
    const auto residual = [&] { return epilogue.residual + opaque(row) * epilogue.residual_stride + filter; };
    float* out = p.out + opaque(row) * p.out_stride + filter;
    Sums<Rows, Vectors> sums;
    if (p.bias != nullptr) {
      sums.start_each_row(p.bias + filter);
    } else {
      sums.start(out, p.out_stride);
    }
    if (p.cold) {
      prefetch_tile<Rows, Vectors>(out + Rows * p.out_stride, p.out_stride);
      if (epilogue.residual != nullptr) prefetch_tile<Rows, Vectors>(residual(), epilogue.residual_stride);
    }
    const float* weights = panel;
    int segment = 0;
    do {
      Inputs in(p, segment, row);
      int left = opaque(p.depth);
      for (; left >= kDepthUnroll; left = opaque(left - kDepthUnroll)) {
        ahead.weights.fetch<lines_in(Vectors)>();
        ahead.inputs.fetch<lines_in(Vectors)>();
        DETECTOR_UNROLL for (int k = 0; k < kDepthUnroll; ++k, weights += kWidth) {
          sums.add_products(weights, [&](int r) { return in.at(r, k); });
        }
        in.advance(kDepthUnroll);
      }
      for (; left > 0; left = opaque(left - 1), weights += kWidth, in.advance(1)) {
        sums.add_products(weights, [&](int r) { return in.at(r, 0); });
      }
    } while (++segment < p.segments);
    if (bends) sums.bend(epilogue.curve.kink);
    if (adds) {
      sums.add(residual(), epilogue.residual_stride);
      if (bends_again) sums.bend(epilogue.final_kink);
    }
    sums.write(out, p.out_stride);
    if (swishes_tiles(epilogue)) swish_tile<Rows, Vectors>(out, p.out_stride);
  }
  prefetchers = ahead;
}

/// The same for short sums over cached data, where the bookkeeping above would take as long as the sums. It takes one
/// segment whose depth is a multiple of kDepthUnroll, or else the Stem's three rows of three pixels of three colours.
template <int Rows, int Vectors, bool Stem>
DETECTOR_NOINLINE void multiply_short_tiles(const Product& p, std::ptrdiff_t filter, const float* panel,
                                            std::ptrdiff_t row, std::ptrdiff_t end) {
  constexpr int kWidth = Vectors * kLanes;
  constexpr int kSteps = Stem ? kStemDepth : kDepthUnroll;
  const Epilogue& epilogue = p.epilogue;
  const bool in_registers = epilogue.curve.activation == Activation::linear;
  const bool bends = in_registers && epilogue.curve.kink != 0;
  const bool adds = in_registers && epilogue.residual != nullptr;
  const bool bends_again = epilogue.final_kink != 0;
  const float* bias = p.bias == nullptr ? nullptr : p.bias + filter;
  const float* panel_end = panel + p.segments * p.depth * kWidth;
  const std::ptrdiff_t stride = p.stride;
  const std::ptrdiff_t out_stride = p.out_stride;
  std::ptrdiff_t offset = row * stride + p.first_channel;
  float* out = p.out + row * out_stride + filter;
  for (; row < end; row += Rows, offset += Rows * stride) {
    Sums<Rows, Vectors> sums;
    if (bias != nullptr) {
      sums.start_each_row(bias);
    } else {
      sums.start(out, out_stride);
    }
    if (Stem) prefetch_tile<Rows, Vectors>(out + 2 * Rows * out_stride, out_stride);
    const float* const* source = p.sources;
    StridedRows<Rows> in(*source + offset, stride);
    for (const float* weights = panel;;) {
      DETECTOR_UNROLL for (int k = 0; k < kSteps; ++k) {
        sums.add_products(weights + k * kWidth, [&](int r) { return in.at(r, k); });
      }
      weights = opaque(weights + kSteps * kWidth);
      if (weights == panel_end) break;
      if (Stem) {
        in = StridedRows<Rows>(*++source + offset, stride);
      } else {
        in.advance(kSteps);
      }
    }
    if (bends) sums.bend(epilogue.curve.kink);
    if (adds) {
      sums.add(epilogue.residual + opaque(row) * epilogue.residual_stride + filter, epilogue.residual_stride);
      if (bends_again) sums.bend(epilogue.final_kink);
    }
    float* next = sums.write(out, out_stride);
    if (swishes_tiles(epilogue)) swish_tile<Rows, Vectors>(out, out_stride);
    out = next;
  }
}

/// The same for a 6×6 stem at stride 2 with one vector of filters, which would wait on its loads. The rows of the
/// product overlap, so each loaded value serves three of them.
template <int Rows>
DETECTOR_NOINLINE void multiply_overlapping_tiles(const Product& p, std::ptrdiff_t filter, const float* panel,
                                                  std::ptrdiff_t row, std::ptrdiff_t end) {
  for (; row < end; row += Rows) {
    float* out = p.out + row * p.out_stride + filter;
    prefetch_tile<Rows, 1>(out + Rows * p.out_stride, p.out_stride);
    Sums<Rows, 1> sums;
    sums.start_each_row(p.bias + filter);
    const float* weights = panel;
    for (int segment = 0; segment < p.segments; ++segment, weights += kOverlap * kOverlapStride * kLanes) {
      const float* in = p.sources[segment] + row * kOverlapStride + p.first_channel;
      DETECTOR_UNROLL for (int k = 0; k < kOverlapStride; ++k) {
        Vec taps[kOverlap];
        DETECTOR_UNROLL for (int t = 0; t < kOverlap; ++t) taps[t] =
            load_once(weights + (t * kOverlapStride + k) * kLanes);
        DETECTOR_UNROLL for (int i = 0; i < Rows + kOverlap - 1; ++i) {
          const auto factor = as_factor(in[i * kOverlapStride + k]);
          DETECTOR_UNROLL for (int t = 0; t < kOverlap; ++t) {
            if (i >= t && i - t < Rows) add_product(sums.values[i - t][0], factor, taps[t]);
          }
        }
      }
    }
    sums.write(out, p.out_stride);
    swish_tile<Rows, 1>(out, p.out_stride);
  }
}

template <int Rows, int Vectors>
DETECTOR_INLINE void multiply_rows(const Product& p, int filter, const float* panel, int row, int end,
                                   Prefetchers& ahead) {
  if (p.gathered) return multiply_tiles<Rows, Vectors, GatheredRows<Rows>>(p, filter, panel, row, end, ahead);
  // Only the usual heights get the special forms, which keeps compiling quick.
  if constexpr (Rows + 1 >= tile_rows(Vectors)) {
    if (!p.cold && p.segments == 1 && p.depth % kDepthUnroll == 0) {
      return multiply_short_tiles<Rows, Vectors, false>(p, filter, panel, row, end);
    }
    if constexpr (Vectors == 1) {
      if (p.stride == kOverlapStride && p.depth == kOverlap * kOverlapStride && swishes_tiles(p.epilogue)) {
        return multiply_overlapping_tiles<Rows>(p, filter, panel, row, end);
      }
    }
    if (!p.cold && p.depth == kStemDepth) return multiply_short_tiles<Rows, Vectors, true>(p, filter, panel, row, end);
  }
  multiply_tiles<Rows, Vectors, StridedRows<Rows>>(p, filter, panel, row, end, ahead);
}

template <int Vectors>
void multiply_panel(const Product& p, int filter, const float* panel, Prefetchers& ahead) {
  constexpr int kRows = tile_rows(Vectors);
  constexpr int kWidth = Vectors * kLanes;
  const int tiles = (p.rows + kRows - 1) / kRows;
  const std::ptrdiff_t depth = static_cast<std::ptrdiff_t>(p.segments) * p.depth;
  const std::ptrdiff_t fetches = tiles * (depth / kDepthUnroll) * lines_in(Vectors);
  if (p.cold) ahead.weights = Prefetcher(panel + depth * kWidth, depth * kWidth, fetches);

  // Even tiles: 16 rows are 6 + 5 + 5, since a last tile of few rows would wait on the FMA latency.
  int tall = kRows;
  while (tiles * (tall - 1) >= p.rows) --tall;
  const int tall_end = (p.rows - tiles * (tall - 1)) * tall;
  const auto run = [&](int rows, int row, int end) DETECTOR_ALWAYS_INLINE {
    with_count<kRows>(rows, [&](auto count) DETECTOR_ALWAYS_INLINE {
      multiply_rows<decltype(count)::kValue, Vectors>(p, filter, panel, row, end, ahead);
    });
  };
  run(tall, 0, tall_end);
  if (tall_end < p.rows) run(tall - 1, tall_end, p.rows);

  // A curve needs more registers than the sums leave, so it is applied while the panel's outputs are still cached.
  if (p.epilogue.curve.activation != Activation::linear && !swishes_tiles(p.epilogue)) {
    finish_channels(p.epilogue, filter, p.out + filter, p.out_stride, p.rows, kWidth);
  }
}

inline void multiply(const Product& p) {
  const std::ptrdiff_t depth = static_cast<std::ptrdiff_t>(p.segments) * p.depth;
  const std::ptrdiff_t fetches = p.rows * depth * p.filters / (tile_rows(kPanelVectors) * kDepthUnroll * kLineFloats);
  Prefetchers ahead = {{p.weights, 0, 0}, {p.weights, 0, 0}};
  if (p.upcoming != nullptr) ahead.inputs = Prefetcher(p.upcoming, p.upcoming_floats, fetches);
  for (int filter = 0; filter < p.filters; filter += kPanel) {
    with_count<kPanelVectors>(vectors_for(p.filters - filter), [&](auto vectors) {
      multiply_panel<decltype(vectors)::kValue>(p, filter, p.weights + depth * filter, ahead);
    });
  }
}

}  // namespace
}  // namespace detector::cpu
