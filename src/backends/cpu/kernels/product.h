// The matrix product behind every direct convolution.
#pragma once

#include "backends/cpu/kernels/curves.h"

namespace detector::cpu {
namespace {

// 6 rows by 2 vectors: 12 sums, 2 weights and a broadcast fill 15 of AVX2's 16 registers; with 32 registers a panel has
// 4 vectors. Two FMA pipes of latency 4 need 8 independent sums, so a single vector takes 8 rows.
constexpr int tile_rows(int vectors) { return vectors == 1 ? 8 : 6; }
constexpr int kDepthUnroll = 4;

template <int Rows, int Vectors>
struct Sums {
  DETECTOR_INLINE void start(const float* from, std::ptrdiff_t stride) {
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r, from += stride) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[r][v] = load(from + v * kLanes);
    }
  }

  DETECTOR_INLINE void clear() {
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[r][v] = Vec{};
    }
  }

  /// Adds input(r) · weights to each row r.
  template <class Input>
  DETECTOR_INLINE void add_products(const float* weights, const Input& input) {
    Vec loaded[Vectors];
    DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) loaded[v] = load_once(weights + v * kLanes);
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r) {
      const float factor = input(r);
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[r][v] += factor * loaded[v];
    }
  }

  DETECTOR_INLINE void add(const float* from, std::ptrdiff_t stride) {
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r, from += stride) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[r][v] += load(from + v * kLanes);
    }
  }

  DETECTOR_INLINE void bend(float slope) {
    if (slope == 1) return;
    const Slope function(slope);
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[r][v] = function(values[r][v]);
    }
  }

  DETECTOR_INLINE void write(float* to, std::ptrdiff_t stride) const {
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r, to += stride) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) store(to + v * kLanes, values[r][v]);
    }
  }

  Vec values[Rows][Vectors];
};

template <int Rows, int Vectors>
DETECTOR_INLINE void prefetch_tile(const float* at, std::ptrdiff_t stride) {
  DETECTOR_UNROLL for (int r = 0; r < Rows; ++r, at += stride) {
    DETECTOR_UNROLL for (int c = 0; c < Vectors * kLanes; c += kLineFloats) prefetch(at + c);
  }
}

/// The rows from `row` to `end`, a multiple of Rows, of the panel that starts at `filter`.
template <int Rows, int Vectors>
DETECTOR_NOINLINE void multiply_tiles(const Product& p, int filter, const float* panel, int row, int end,
                                      Prefetcher& next_panel) {
  constexpr int kWidth = Vectors * kLanes;
  constexpr int kLinesPerStep = (kWidth + kLineFloats - 1) / kLineFloats;
  const Epilogue& epilogue = p.epilogue;
  const std::ptrdiff_t depth = p.depth;
  Prefetcher ahead = next_panel;
  for (; row < end; row += Rows) {
    float* out = p.out + row * p.out_stride + filter;
    Sums<Rows, Vectors> sums;
    if (p.bias != nullptr) {
      sums.start(p.bias + filter, 0);
    } else {
      sums.start(out, p.out_stride);
    }
    if (p.cold) {
      prefetch_tile<Rows, Vectors>(out + Rows * p.out_stride, p.out_stride);
      if (epilogue.residual != nullptr) {
        prefetch_tile<Rows, Vectors>(epilogue.residual + row * epilogue.residual_stride + filter,
                                     epilogue.residual_stride);
      }
    }
    const float* weights = panel;
    int segment = 0;
    do {
      const float* in[Rows];
      if (p.gathered) {
        const float* const* sources = p.sources + segment * p.stride + row;
        DETECTOR_UNROLL for (int r = 0; r < Rows; ++r) in[r] = sources[r];
      } else {
        in[0] = p.sources[segment] + row * p.stride;
        DETECTOR_UNROLL for (int r = 1; r < Rows; ++r) in[r] = in[r - 1] + p.stride;
      }
      std::ptrdiff_t k = p.first_channel;
      const std::ptrdiff_t last = k + depth;
      for (; k + kDepthUnroll <= last; k += kDepthUnroll) {
        DETECTOR_UNROLL for (int line = 0; line < kLinesPerStep; ++line) ahead.fetch();
        DETECTOR_UNROLL for (int i = 0; i < kDepthUnroll; ++i, weights += kWidth) {
          sums.add_products(weights, [&](int r) { return in[r][k + i]; });
        }
      }
      for (; k < last; ++k, weights += kWidth) sums.add_products(weights, [&](int r) { return in[r][k]; });
    } while (++segment < p.segments);
    if (epilogue.curve.activation == Activation::linear) {
      sums.bend(epilogue.curve.slope);
      if (epilogue.residual != nullptr) {
        sums.add(epilogue.residual + row * epilogue.residual_stride + filter, epilogue.residual_stride);
        sums.bend(epilogue.final_slope);
      }
    }
    sums.write(out, p.out_stride);
  }
  next_panel = ahead;
}

template <int Vectors>
void multiply_panel(const Product& p, int filter, const float* panel) {
  constexpr int kRows = tile_rows(Vectors);
  constexpr int kWidth = Vectors * kLanes;
  const int tiles = (p.rows + kRows - 1) / kRows;
  const std::ptrdiff_t depth = static_cast<std::ptrdiff_t>(p.segments) * p.depth;
  const std::ptrdiff_t fetches = tiles * (depth / kDepthUnroll) * ((kWidth + kLineFloats - 1) / kLineFloats);
  Prefetcher next_panel(p.cold ? panel + depth * kWidth : panel, depth * kWidth, p.cold ? fetches : 0);

  // Even tiles: 16 rows are 6 + 5 + 5, since a last tile of few rows would wait on the FMA latency.
  int tall = kRows;
  while (tiles * (tall - 1) >= p.rows) --tall;
  const int tall_end = (p.rows - tiles * (tall - 1)) * tall;
  const auto run = [&](int rows, int row, int end) {
    with_count<kRows>(rows, [&](auto count) {
      multiply_tiles<decltype(count)::kValue, Vectors>(p, filter, panel, row, end, next_panel);
    });
  };
  run(tall, 0, tall_end);
  if (tall_end < p.rows) run(tall - 1, tall_end, p.rows);

  // A curve needs more registers than the sums leave, so it is applied while the panel's outputs are still cached.
  if (p.epilogue.curve.activation != Activation::linear) {
    finish_channels(p.epilogue, filter, p.out + filter, p.out_stride, p.rows, kWidth);
  }
}

inline void multiply(const Product& p) {
  const std::ptrdiff_t depth = static_cast<std::ptrdiff_t>(p.segments) * p.depth;
  for (int filter = 0; filter < p.filters; filter += kPanel) {
    with_count<kPanelVectors>(vectors_for(p.filters - filter), [&](auto vectors) {
      multiply_panel<decltype(vectors)::kValue>(p, filter, p.weights + depth * filter);
    });
  }
}

}  // namespace
}  // namespace detector::cpu
