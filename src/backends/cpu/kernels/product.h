// The matrix product behind every direct convolution, in floats or in pairs.
//
// Filters are taken a panel at a time, and within a panel the rows a tile at a time. A tile's sums stay in registers
// for the whole depth: each step loads the panel's next vectors of weights and multiplies them by one broadcast word of
// each row. The panel's weights stay cached from tile to tile. Each tile then goes through the epilogue, so that its
// activations and stores overlap with the next tile's products.
#pragma once

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/tile.h"

namespace detector::cpu {
namespace {

// 6 rows by 2 vectors: 12 sums, 2 weights and a broadcast fill 15 of AVX2's 16 registers; with 32 registers a panel has
// 4 vectors. Two FMA pipes of latency 4 need 8 independent sums, so a single vector takes 8 rows.
constexpr int tile_rows(int vectors) { return vectors == 1 ? 8 : 6; }
inline constexpr int kDepthUnroll = 4;
inline constexpr int kStemDepth = 9;
inline constexpr int kOverlappingRows = kPanelVectors == 4 ? 16 : 10;  ///< For 32 registers, and for 16.

struct Prefetchers {
  Prefetcher weights;
  Prefetcher inputs;
};

/// What follows the sums of a tile. The first three happen in registers, and write FP32.
enum class Ending { plain, leaky_relu, residual, finisher };

/// One panel of a product's filters.
struct Panel {
  std::ptrdiff_t filter;
  const float* weights;
  Ending ending;
  TileFinisher finisher;
};

template <int Vectors>
DETECTOR_INLINE Panel panel_of(const Product& p, int filter, const float* weights) {
  const Epilogue& epilogue = p.epilogue;
  if (p.storage == Storage::fp32 && epilogue.first.activation == Activation::linear) {
    const bool linear = epilogue.first.negative_slope == 1;
    if (epilogue.residual == nullptr) return {filter, weights, linear ? Ending::plain : Ending::leaky_relu, nullptr};
    if (linear && epilogue.final_slope == 1) return {filter, weights, Ending::residual, nullptr};
  }
  return {filter, weights, Ending::finisher, tile_finisher<Vectors>(p)};
}

template <Ending End>
struct EndingTag {
  static constexpr Ending kValue = End;
};

/// Calls `action` with the ending's EndingTag.
template <class Action>
DETECTOR_INLINE void with_ending(Ending ending, const Action& action) {
  if (ending == Ending::finisher) return action(EndingTag<Ending::finisher>{});
  if (ending == Ending::leaky_relu) return action(EndingTag<Ending::leaky_relu>{});
  if (ending == Ending::plain) return action(EndingTag<Ending::plain>{});
  action(EndingTag<Ending::residual>{});
}

template <int Rows, int Vectors>
DETECTOR_INLINE void prefetch_residuals(const Product& p, std::ptrdiff_t row, std::ptrdiff_t filter) {
  const std::ptrdiff_t bytes = p.storage == Storage::fp32 ? sizeof(float) : sizeof(Fp16);
  const std::ptrdiff_t stride = p.epilogue.residual_stride * bytes;
  const char* at = static_cast<const char*>(p.epilogue.residual) + row * stride + filter * bytes;
  DETECTOR_UNROLL for (int r = 0; r < Rows; ++r, at = opaque(at + stride)) {
    DETECTOR_UNROLL for (int c = 0; c < Vectors * kLanes; c += kLineFloats) prefetch(at + c * bytes);
  }
}

template <int Rows, int Vectors>
DETECTOR_INLINE void begin_sums(Sums<Rows, Vectors>& sums, const Product& p, const Panel& panel, std::ptrdiff_t row) {
  if constexpr (kPairs) {
    sums.clear();
  } else {
    sums.start(p.start + row * p.start_stride + panel.filter, p.start_stride);
  }
}

template <int Rows, int Vectors>
DETECTOR_INLINE void scale_sums(Sums<Rows, Vectors>& sums, const Product& p, const Panel& panel, std::ptrdiff_t row) {
  if constexpr (kPairs) {
    sums.dequantize(p.row_scales + row);
    sums.scale_onto(p.filter_scales + panel.filter, p.start + row * p.start_stride + panel.filter, p.start_stride);
  }
}

template <Ending End, int Rows, int Vectors>
DETECTOR_INLINE void write_sums(const Sums<Rows, Vectors>& sums, const Product& p, const Panel& panel,
                                std::ptrdiff_t row) {
  if constexpr (End == Ending::finisher) {
    alignas(Vec) float tile[Rows * Vectors * kLanes];
    DETECTOR_UNROLL for (int i = 0; i < Rows * Vectors; ++i)
        store(tile + i * kLanes, sums.values[i / Vectors][i % Vectors]);
    panel.finisher(p, tile, row, panel.filter, Rows);
  } else {
    float* out = static_cast<float*>(p.out) + row * p.out_stride + panel.filter;
    if constexpr (End == Ending::plain) sums.write(out, p.out_stride);
    if constexpr (End == Ending::leaky_relu) sums.write(out, p.out_stride, LeakyRelu(p.epilogue.first));
    if constexpr (End == Ending::residual) {
      const std::ptrdiff_t stride = p.epilogue.residual_stride;
      sums.write_plus(static_cast<const float*>(p.epilogue.residual) + row * stride + panel.filter, stride, out,
                      p.out_stride);
    }
  }
}

/// Each ending goes all the way to memory. Where branches meet again, GCC moves and spills the sums.
template <int Rows, int Vectors>
DETECTOR_INLINE void end_sums(Sums<Rows, Vectors>& sums, const Product& p, const Panel& panel, std::ptrdiff_t row) {
  scale_sums(sums, p, panel, row);
  with_ending(panel.ending,
              [&](auto end) DETECTOR_ALWAYS_INLINE { write_sums<decltype(end)::kValue>(sums, p, panel, row); });
}

/// The rows from `row` to `end`, a multiple of Rows.
template <int Rows, int Vectors, class Inputs>
DETECTOR_NOINLINE void multiply_tiles(const Product& product, const Panel& panel, std::ptrdiff_t row,
                                      std::ptrdiff_t end, Prefetchers& prefetchers) {
  constexpr int kWidth = Vectors * kLanes;
  Prefetchers ahead = prefetchers;
  for (; row < end; row += Rows) {
    const Product& p = *opaque(&product);
    Sums<Rows, Vectors> sums;
    begin_sums(sums, p, panel, opaque(row));
    if (p.cold && p.epilogue.residual != nullptr) prefetch_residuals<Rows, Vectors>(p, row, panel.filter);
    const float* weights = panel.weights;
    int segment = 0;
    do {
      Inputs in(p, segment, row);
      int left = opaque(p.depth);
      for (; left >= kDepthUnroll; left = opaque(left - kDepthUnroll)) {
        ahead.weights.fetch();
        ahead.inputs.fetch();
        DETECTOR_UNROLL for (int k = 0; k < kDepthUnroll; ++k, weights += kWidth) {
          sums.add_products(weights, [&](int r) { return in.at(r, k); });
        }
        in.advance(kDepthUnroll);
      }
      for (; left > 0; left = opaque(left - 1), weights += kWidth, in.advance(1)) {
        sums.add_products(weights, [&](int r) { return in.at(r, 0); });
      }
    } while (++segment < p.segments);
    end_sums(sums, *opaque(&product), panel, opaque(row));
  }
  prefetchers = ahead;
}

/// The same for short sums over cached data, where the bookkeeping above would take as long as the sums. It takes one
/// segment whose depth is a multiple of kDepthUnroll, or else the Stem's three rows of three pixels of three colours.
template <int Rows, int Vectors, bool Stem, Ending End>
DETECTOR_NOINLINE void multiply_short_tiles(const Product& p, const Panel& panel, std::ptrdiff_t row,
                                            std::ptrdiff_t end) {
  constexpr int kWidth = Vectors * kLanes;
  constexpr int kSteps = Stem ? kStemDepth : kDepthUnroll;
  const float* panel_end = panel.weights + p.segments * p.depth * kWidth;
  const std::ptrdiff_t stride = p.stride;
  std::ptrdiff_t offset = row * stride + p.first_channel;
  for (; row < end; row += Rows, offset += Rows * stride) {
    Sums<Rows, Vectors> sums;
    begin_sums(sums, p, panel, row);
    const float* const* source = p.sources;
    StridedRows<Rows> in(*source + offset, stride);
    for (const float* weights = panel.weights; opaque(weights) != panel_end;
         weights = opaque(weights + kSteps * kWidth)) {
      if (Stem) in = StridedRows<Rows>(*source++ + offset, stride);
      DETECTOR_UNROLL for (int k = 0; k < kSteps; ++k) {
        sums.add_products(weights + k * kWidth, [&](int r) { return in.at(r, k); });
      }
      if (!Stem) in.advance(kSteps);
    }
    scale_sums(sums, p, panel, row);
    write_sums<End>(sums, p, panel, row);
  }
}

/// The same for a stem with one vector of filters, which would wait on its loads. The rows of the product overlap, as
/// they are Stride apart and Depth long, so each loaded value serves several of them.
template <int Stride, int Depth>
DETECTOR_NOINLINE void multiply_overlapping_tiles(const Product& p, const Panel& panel) {
  constexpr int kOverlap = (Depth + Stride - 1) / Stride;
  for (std::ptrdiff_t next = 0; next < p.rows; next += kOverlappingRows) {
    const std::ptrdiff_t row = smaller(static_cast<int>(next), p.rows - kOverlappingRows);
    Sums<kOverlappingRows, 1> sums;
    begin_sums(sums, p, panel, row);
    const float* weights = panel.weights;
    for (int segment = 0; segment < opaque(p.segments); ++segment) {
      const float* in = p.sources[segment] + row * Stride + p.first_channel;
      DETECTOR_UNROLL for (int k = 0; k < Stride; ++k) {
        const int overlap = (Depth - k + Stride - 1) / Stride;
        Vec taps[kOverlap];
        DETECTOR_UNROLL for (int t = 0; t < overlap; ++t) taps[t] = load_once(weights + (t * Stride + k) * kLanes);
        DETECTOR_UNROLL for (int i = 0; i < kOverlappingRows + overlap - 1; ++i) {
          if (overlap == 1) {
            add_lone_product(sums.values[i % kOverlappingRows][0], in[i * Stride + k], taps[0]);
            continue;
          }
          const auto factor = as_factor(in[i * Stride + k]);
          DETECTOR_UNROLL for (int t = overlap - 1; t >= 0; --t) {
            if (i >= t && i - t < kOverlappingRows) add_product(sums.values[i - t][0], factor, taps[t]);
          }
        }
      }
      weights += Depth * kLanes;
    }
    end_sums(sums, p, panel, row);
  }
}

/// Takes the panel if it is of a stem of three colours: 3×3 at stride 1 or 2, or 6×6 at stride 2.
DETECTOR_INLINE bool multiply_overlapping(const Product& p, const Panel& panel) {
  // The last tile steps back over its neighbour, which sums that go on from the output would not bear.
  if (p.gathered || p.start_stride != 0 || p.rows < kOverlappingRows) return false;
  const auto take = [&](auto stride, auto depth) {
    constexpr int kStride = decltype(stride)::kValue;
    constexpr int kDepth = decltype(depth)::kValue;
    if (p.stride != kStride || p.depth != kDepth) return false;
    multiply_overlapping_tiles<kStride, kDepth>(p, panel);
    return true;
  };
  return take(Count<3>{}, Count<9>{}) || take(Count<6>{}, Count<9>{}) || take(Count<6>{}, Count<18>{});
}

template <int Rows, int Vectors>
DETECTOR_INLINE void multiply_rows(const Product& p, const Panel& panel, int row, int end, Prefetchers& ahead) {
  if constexpr (!kPairs) {
    if (p.gathered) return multiply_tiles<Rows, Vectors, GatheredRows<Rows>>(p, panel, row, end, ahead);
  }
  // Only the usual heights get the special forms, which keeps compiling quick.
  if constexpr (Rows + 1 >= tile_rows(Vectors)) {
    if (!p.cold && p.segments == 1 && p.depth % kDepthUnroll == 0) {
      return with_ending(panel.ending, [&](auto ending) {
        multiply_short_tiles<Rows, Vectors, false, decltype(ending)::kValue>(p, panel, row, end);
      });
    }
    if constexpr (!kPairs) {
      if (!p.cold && p.depth == kStemDepth) {
        if (panel.ending == Ending::leaky_relu)
          return multiply_short_tiles<Rows, Vectors, true, Ending::leaky_relu>(p, panel, row, end);
        if (panel.ending == Ending::plain)
          return multiply_short_tiles<Rows, Vectors, true, Ending::plain>(p, panel, row, end);
        if (panel.ending == Ending::finisher)
          return multiply_short_tiles<Rows, Vectors, true, Ending::finisher>(p, panel, row, end);
      }
    }
  }
  multiply_tiles<Rows, Vectors, StridedRows<Rows>>(p, panel, row, end, ahead);
}

template <int Vectors>
void multiply_panel(const Product& p, int filter, const float* weights, Prefetchers& ahead) {
  constexpr int kRows = tile_rows(Vectors);
  constexpr int kWidth = Vectors * kLanes;
  const int tiles = (p.rows + kRows - 1) / kRows;
  const std::ptrdiff_t depth = static_cast<std::ptrdiff_t>(p.segments) * p.depth;
  const std::ptrdiff_t fetches = tiles * (depth / kDepthUnroll);
  if (p.cold)
    ahead.weights = Prefetcher(weights + depth * kWidth, depth * kWidth * kWordBytes, fetches, lines_in(Vectors));
  const Panel panel = panel_of<Vectors>(p, filter, weights);
  if constexpr (!kPairs && Vectors == 1) {
    if (multiply_overlapping(p, panel)) return;
  }

  // Even tiles: 16 rows are 6 + 5 + 5, since a last tile of few rows would wait on the FMA latency.
  int tall = kRows;
  while (tiles * (tall - 1) >= p.rows) --tall;
  const int tall_end = (p.rows - tiles * (tall - 1)) * tall;
  const auto run = [&](int rows, int row, int end) DETECTOR_ALWAYS_INLINE {
    with_count<kRows>(rows, [&](auto count) DETECTOR_ALWAYS_INLINE {
      multiply_rows<decltype(count)::kValue, Vectors>(p, panel, row, end, ahead);
    });
  };
  run(tall, 0, tall_end);
  if (tall_end < p.rows) run(tall - 1, tall_end, p.rows);
}

inline void multiply(const Product& p) {
  const std::ptrdiff_t depth = static_cast<std::ptrdiff_t>(p.segments) * p.depth;
  const std::ptrdiff_t fetches =
      p.rows * depth * ((p.filters + kPanel - 1) / kPanel) / (tile_rows(kPanelVectors) * kDepthUnroll);
  Prefetchers ahead = {{}, {p.upcoming, p.upcoming_bytes, fetches, kDepthUnroll}};
  for (int filter = 0; filter < p.filters; filter += kPanel) {
    with_count<kPanelVectors>(vectors_for(p.filters - filter), [&](auto vectors) {
      multiply_panel<decltype(vectors)::kValue>(p, filter, p.weights + depth * filter, ahead);
    });
  }
}

}  // namespace
}  // namespace detector::cpu
