// Winograd's transforms of weights, inputs and outputs: down the columns of a tile, then along its rows.
#pragma once

#include "backends/cpu/kernels/curves.h"
#include "backends/cpu/kernels/winograd_points.h"

namespace detector::cpu::winograd {
namespace {

/// Writes two rows of matrices, which share their arithmetic. Each store fills the line that the one before began.
template <int Step, int First, int Second>
DETECTOR_INLINE void transform_weight_rows(const float* taps, std::ptrdiff_t width, float* out, std::ptrdiff_t stride) {
  for (std::ptrdiff_t f = 0; f < width; f += kLanes, taps += kLanes, out += kLanes) {
    Vec columns[3][kMatrixSide];
    DETECTOR_UNROLL for (int x = 0; x < 3; ++x) {
      Points<Step>::from_taps(load(taps + x * width), load(taps + (3 + x) * width), load(taps + (6 + x) * width),
                              columns[x]);
    }
    DETECTOR_UNROLL for (int pass = 0; pass < 2; ++pass) {
      const int i = pass == 0 ? First : Second;
      Vec row[kMatrixSide];
      Points<Step>::from_taps(columns[0][i], columns[1][i], columns[2][i], row);
      float* to = out + i * kMatrixSide * stride;
      DETECTOR_UNROLL for (int j = 0; j < kMatrixSide; ++j, to = opaque(to + stride)) store(to, row[j]);
    }
  }
}

inline void transform_weights(int step, const float* taps, int channels, int filters, float* matrices,
                              std::ptrdiff_t stride) {
  const std::ptrdiff_t width = vectors_for(filters) * kLanes;
  with_count<2>(step, [&](auto count) {
    constexpr int kStep = decltype(count)::kValue;
    for (int c = 0; c < channels; ++c, taps += kTaps * width, matrices += width) {
      transform_weight_rows<kStep, 0, 5>(taps, width, matrices, stride);
      transform_weight_rows<kStep, 1, 2>(taps, width, matrices, stride);
      transform_weight_rows<kStep, 3, 4>(taps, width, matrices, stride);
    }
  });
}

DETECTOR_INLINE std::ptrdiff_t place_in_group(int channel) {
  return channel / kChunk * kGroupRows * kChunk + channel % kChunk;
}

/// A Whole tile has three or four outputs each way, which take the same arithmetic.
template <int Step, bool Whole>
DETECTOR_NOINLINE void transform_tile(const float* const* pixels, const Tile& tile, int channels, float* out) {
  constexpr int kCount = kSide<Step>;
  const std::int32_t* offsets = tile.inputs;
  for (int c = 0; c < channels; c += kLanes) {
    Vec half[kCount][kCount];
    DETECTOR_UNROLL for (int x = 0; x < kCount; ++x) {
      Vec column[kCount];
      DETECTOR_UNROLL for (int y = 0; y < kCount; ++y) column[y] = load_once(pixels[y * kCount + x] + c);
      Points<Step>::from_inputs(column, Whole ? kOutputs : tile.height);
      DETECTOR_UNROLL for (int i = 0; i < kCount; ++i) half[i][x] = column[i];
    }
    float* chunk = opaque(out + place_in_group(c));
    DETECTOR_UNROLL for (int i = 0; i < kCount; ++i) {
      Points<Step>::from_inputs(half[i], Whole ? kOutputs : tile.width);
      DETECTOR_UNROLL for (int j = 0; j < kCount; ++j) {
        const float scale = 1 / (Points<Step>::kDivisors[i] * Points<Step>::kDivisors[j]);
        store(chunk + offsets[i * kCount + j], half[i][j] * scale);
      }
    }
  }
  // The rest of the last chunk meets weights of zero, which would not cancel a stray NaN.
  if (channels % kChunk == 0) return;
  for (int c = channels - channels % kLanes; c < channels || c % kChunk != 0; c += kLanes) {
    const Bits real = first_lanes(channels - c);
    for (int point = 0; point < kCount * kCount; ++point) {
      float* values = out + place_in_group(c) + offsets[point];
      store(values, reinterpret_cast<Vec>(reinterpret_cast<Bits>(load(values)) & real));
    }
  }
}

template <int Step>
void transform_tiles(const InputTransform& t, const Tile* tiles, int count) {
  constexpr int kCount = kSide<Step>;
  for (const Tile* tile = tiles; tile < tiles + count; ++tile) {
    const int top = tile->y * Step - t.top;
    const int left = tile->x * Step - t.left;
    const bool inside = top >= 0 && left >= 0 && top + kCount <= t.height && left + kCount <= t.width;
    const float* pixels[kCount * kCount];
    for (int y = 0; y < kCount; ++y) {
      const std::ptrdiff_t first = (static_cast<std::ptrdiff_t>(top + y) * t.width + left) * t.stride;
      if (inside) {
        DETECTOR_UNROLL for (int x = 0; x < kCount; ++x) pixels[y * kCount + x] = t.in + first + x * t.stride;
        continue;
      }
      for (int x = 0; x < kCount; ++x) {
        const bool real = top + y >= 0 && top + y < t.height && left + x >= 0 && left + x < t.width;
        pixels[y * kCount + x] = real ? t.in + (first + x * t.stride) : t.zeros;
      }
    }
    if (tile->height > 2 && tile->width > 2) {
      transform_tile<Step, true>(pixels, *tile, t.channels, t.out);
    } else {
      transform_tile<Step, false>(pixels, *tile, t.channels, t.out);
    }
  }
}

inline void transform_input(const InputTransform& t, const Tile* tiles, int count) {
  t.step == 1 ? transform_tiles<1>(t, tiles, count) : transform_tiles<2>(t, tiles, count);
}

/// Calls `write(tile, filter, outputs)` with each vector of a tile's sums, bias included.
template <int Step, class Write>
DETECTOR_INLINE void for_each_output(const OutputTransform& t, const Write& write) {
  constexpr int kCount = kSide<Step>;
  for (const Tile* tile = t.tiles; tile < t.tiles + t.tile_count; ++tile) {
    for (int f = 0; f < t.filters; f += kLanes) {
      const float* sums = opaque(t.sums + f);
      Vec half[kOutputs][kCount];
      DETECTOR_UNROLL for (int j = 0; j < kCount; ++j) {
        Vec column[kCount];
        Vec outputs[kOutputs];
        DETECTOR_UNROLL for (int i = 0; i < kCount; ++i) column[i] = load_once(sums + tile->sums[i * kCount + j]);
        Points<Step>::to_outputs(column, outputs);
        DETECTOR_UNROLL for (int y = 0; y < kOutputs; ++y) half[y][j] = outputs[y];
      }
      // The point 1 adds to every output with a weight of 1.
      DETECTOR_UNROLL for (int y = 0; y < kOutputs; ++y) half[y][1] += load(t.bias + f);
      write(*tile, f, half);
    }
  }
}

template <int Step, class Function>
DETECTOR_NOINLINE void write_tiles(const OutputTransform& t, Function curve) {
  const Epilogue& epilogue = t.epilogue;
  const Slope final_slope(epilogue.final_kink);
  for_each_output<Step>(t, [&](const Tile& tile, int f, const auto& half) DETECTOR_ALWAYS_INLINE {
    std::ptrdiff_t pixel = static_cast<std::ptrdiff_t>(tile.y) * t.width + tile.x;
    for (int y = 0; y < tile.height; ++y, pixel += t.width) {
      Vec row[kOutputs];
      Points<Step>::to_outputs(half[y], row);
      DETECTOR_UNROLL for (int x = 0; x < kOutputs; ++x) row[x] = curve(row[x]);
      if (epilogue.residual != nullptr) {
        const float* residual = epilogue.residual + pixel * epilogue.residual_stride + f;
        DETECTOR_UNROLL for (int x = 0; x < kOutputs; ++x, residual += epilogue.residual_stride) {
          if (x < tile.width) row[x] = final_slope(row[x] + load(residual));
        }
      }
      float* out = t.out + pixel * t.out_stride + f;
      DETECTOR_UNROLL for (int x = 0; x < kOutputs; ++x, out += t.out_stride) {
        if (x < tile.width) store(out, row[x]);
      }
    }
  });
}

/// A slope never falls, so it can follow the pool and run a quarter as often.
template <int Step>
DETECTOR_NOINLINE void write_pooled_tiles(const OutputTransform& t) {
  const Slope slope(t.epilogue.curve.kink);
  for_each_output<Step>(t, [&](const Tile& tile, int f, const auto& half) DETECTOR_ALWAYS_INLINE {
    for (int y = 0; y < tile.height; y += 2) {
      Vec upper[kOutputs];
      Vec lower[kOutputs];
      Points<Step>::to_outputs(half[y], upper);
      Points<Step>::to_outputs(half[y + 1], lower);
      float* out = t.out + (static_cast<std::ptrdiff_t>((tile.y + y) / 2) * t.width + tile.x / 2) * t.out_stride + f;
      DETECTOR_UNROLL for (int x = 0; x < kOutputs; x += 2, out += t.out_stride) {
        if (x < tile.width) store(out, slope(larger(larger(upper[x], upper[x + 1]), larger(lower[x], lower[x + 1]))));
      }
    }
  });
}

inline void transform_output(const OutputTransform& t) {
  with_count<2>(t.step, [&](auto step) {
    constexpr int kStep = decltype(step)::kValue;
    if (t.pooled) return write_pooled_tiles<kStep>(t);
    with_curve(t.epilogue.curve, [&](auto curve) { write_tiles<kStep>(t, curve); });
  });
}

}  // namespace
}  // namespace detector::cpu::winograd
