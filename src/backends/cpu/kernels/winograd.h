// Winograd's F(4×4, 3×3), at the points 0, 1, −1, 2, −2 and infinity.
#pragma once

#include "backends/cpu/kernels/product.h"

namespace detector::cpu::winograd {
namespace {

/// Three taps as a polynomial, at each point. Its divisors are in the input transform, as this one runs more often.
DETECTOR_INLINE void evaluate_taps(Vec g0, Vec g1, Vec g2, Vec (&at)[kInputs]) {
  const Vec even_at_one = g0 + g2;
  const Vec even_at_two = g0 + 4.0F * g2;
  const Vec odd_at_two = g1 + g1;
  at[0] = g0;
  at[1] = even_at_one + g1;
  at[2] = even_at_one - g1;
  at[3] = even_at_two + odd_at_two;
  at[4] = even_at_two - odd_at_two;
  at[5] = g2;
}

/// Writes the points of the rows First and Second, which share their arithmetic.
template <int First, int Second>
DETECTOR_INLINE void expand_rows(const float* taps, std::ptrdiff_t width, float* out, std::ptrdiff_t point_stride) {
  Vec columns[3][kInputs];
  DETECTOR_UNROLL for (int x = 0; x < 3; ++x) {
    evaluate_taps(load(taps + x * width), load(taps + (3 + x) * width), load(taps + (6 + x) * width), columns[x]);
  }
  DETECTOR_UNROLL for (int pass = 0; pass < 2; ++pass) {
    const int i = pass == 0 ? First : Second;
    Vec row[kInputs];
    evaluate_taps(columns[0][i], columns[1][i], columns[2][i], row);
    float* to = out + i * kInputs * point_stride;
    DETECTOR_UNROLL for (int j = 0; j < kInputs; ++j, to += point_stride) store(to, row[j]);
  }
}

inline void transform_weights(const float* taps, int channels, int filters, float* points,
                              std::ptrdiff_t point_stride) {
  const std::ptrdiff_t width = vectors_for(filters) * kLanes;
  for (int c = 0; c < channels; ++c, taps += kTaps * width, points += width) {
    for (int f = 0; f < width; f += kLanes) expand_rows<0, 5>(taps + f, width, points + f, point_stride);
    for (int f = 0; f < width; f += kLanes) expand_rows<1, 2>(taps + f, width, points + f, point_stride);
    for (int f = 0; f < width; f += kLanes) expand_rows<3, 4>(taps + f, width, points + f, point_stride);
  }
}

// A tile with fewer than four outputs does not depend on its last inputs, so they may be anything. They are chosen to
// make points vanish: one output needs only 0 and ±1, two need ±1 and ±2, and three need all but infinity.
template <bool Whole>
DETECTOR_INLINE void transform_line(Vec (&d)[kInputs], int outputs) {
  if (!Whole && outputs == 1) {
    d[3] = d[1];
    d[4] = d[2];
  } else if (!Whole && outputs == 2) {
    d[4] = 5.0F * d[2] - 4.0F * d[0];
  }
  const Vec even_at_one = d[4] - 4.0F * d[2];
  const Vec odd_at_one = d[3] - 4.0F * d[1];
  const Vec even_at_two = d[4] - d[2];
  const Vec odd_at_two = d[3] - d[1];
  d[0] = even_at_two + 4.0F * (d[0] - d[2]);
  d[5] = (d[5] - d[3]) - 4.0F * odd_at_two;
  d[1] = even_at_one + odd_at_one;
  d[2] = even_at_one - odd_at_one;
  d[3] = even_at_two + 2.0F * odd_at_two;
  d[4] = even_at_two - 2.0F * odd_at_two;
}

template <bool Whole>
DETECTOR_NOINLINE void transform_tile(const float* const* pixels, const Tile& tile, int channels, float* out) {
  constexpr float kDivisors[kInputs] = {4, -6, -6, 24, 24, 1};
  const std::int32_t* offsets = tile.inputs;
  for (int c = 0; c < channels; c += kLanes) {
    Vec half[kInputs][kInputs];
    DETECTOR_UNROLL for (int x = 0; x < kInputs; ++x) {
      Vec column[kInputs];
      DETECTOR_UNROLL for (int y = 0; y < kInputs; ++y) column[y] = load_once(pixels[y * kInputs + x] + c);
      transform_line<Whole>(column, tile.height);
      DETECTOR_UNROLL for (int i = 0; i < kInputs; ++i) half[i][x] = column[i];
    }
    float* chunk = out + c / kChunk * kGroupRows * kChunk + c % kChunk;
    DETECTOR_UNROLL for (int i = 0; i < kInputs; ++i) {
      transform_line<Whole>(half[i], tile.width);
      DETECTOR_UNROLL for (int j = 0; j < kInputs; ++j) {
        store(chunk + offsets[i * kInputs + j], half[i][j] * (1 / (kDivisors[i] * kDivisors[j])));
      }
    }
  }
  // The rest of the last chunk meets weights of zero, which would not cancel a stray NaN.
  for (int c = channels; c % kChunk != 0; ++c) {
    float* lane = out + c / kChunk * kGroupRows * kChunk + c % kChunk;
    for (int point = 0; point < kPoints; ++point) lane[offsets[point]] = 0;
  }
}

inline void transform_input(const InputTransform& t, const Tile* tiles, int count) {
  for (const Tile* tile = tiles; tile < tiles + count; ++tile) {
    const int top = tile->y - t.top;
    const int left = tile->x - t.left;
    const bool inside = top >= 0 && left >= 0 && top + kInputs <= t.height && left + kInputs <= t.width;
    const float* pixels[kPoints];
    for (int y = 0; y < kInputs; ++y) {
      const std::ptrdiff_t first = (static_cast<std::ptrdiff_t>(top + y) * t.width + left) * t.stride;
      if (inside) {
        DETECTOR_UNROLL for (int x = 0; x < kInputs; ++x) pixels[y * kInputs + x] = t.in + first + x * t.stride;
        continue;
      }
      for (int x = 0; x < kInputs; ++x) {
        const bool real = top + y >= 0 && top + y < t.height && left + x >= 0 && left + x < t.width;
        pixels[y * kInputs + x] = real ? t.in + (first + x * t.stride) : t.zeros;
      }
    }
    if (tile->height > 2 && tile->width > 2) {
      transform_tile<true>(pixels, *tile, t.channels, t.out);
    } else {
      transform_tile<false>(pixels, *tile, t.channels, t.out);
    }
  }
}

constexpr int kFetchesPerChunk = 8;

template <int Rows, int Vectors>
DETECTOR_INLINE void multiply_group(const Multiplication& m, const float* in, const float* weights, float* out,
                                    Prefetcher& upcoming) {
  constexpr int kWidth = Vectors * kLanes;
  constexpr int kSteps = 8;
  constexpr int kInputLead = 4 * kGroupRows * kChunk;  // The inputs are read in order, often from the last-level cache.
  Sums<Rows, Vectors> sums;
  if (m.resume) {
    sums.start(out, kPanel);
  } else {
    sums.clear();
  }
  for (int chunk = 0; chunk < m.chunks; ++chunk, in += (kGroupRows - 1) * kChunk) {
    const float* lead = in + kInputLead;
    for (int part = 0; part < kChunk / kSteps; ++part, in += kSteps, lead += 3 * kChunk) {
      DETECTOR_UNROLL for (int k = 0; k < kSteps; ++k, weights += kWidth) {
        if (k % 2 == 0) upcoming.fetch();
        if (k % 2 == 1 && k / 2 < 3) prefetch(lead + k / 2 * kChunk);
        sums.add_products(weights, [&](int r) { return in[r * kChunk + k]; });
      }
    }
  }
  sums.write(out, kPanel);
}

template <int Vectors>
DETECTOR_NOINLINE void multiply_groups(const Multiplication& m) {
  Prefetcher upcoming(m.upcoming, m.upcoming_floats,
                      static_cast<std::ptrdiff_t>(m.group_count) * m.chunks * kFetchesPerChunk);
  const float* in = m.inputs;
  float* out = m.sums;
  for (int g = 0; g < m.group_count; ++g, in += m.group_stride, out += kGroupRows * kPanel) {
    const float* weights = m.weights + m.groups[g].point * m.point_stride;
    with_count<kGroupRows>(
        m.groups[g].rows, [&](auto rows) __attribute__((always_inline)) {
          multiply_group<decltype(rows)::kValue, Vectors>(m, in, weights, out, upcoming);
        });
  }
}

inline void multiply_points(const Multiplication& m) {
  with_count<kPanelVectors>(vectors_for(m.filters),
                            [&](auto vectors) { multiply_groups<decltype(vectors)::kValue>(m); });
}

DETECTOR_INLINE void interpolate(const Vec (&m)[kInputs], Vec (&y)[kOutputs]) {
  const Vec even_at_one = m[1] + m[2];
  const Vec odd_at_one = m[1] - m[2];
  const Vec even_at_two = m[3] + m[4];
  const Vec odd_at_two = m[3] - m[4];
  y[0] = m[0] + even_at_one + even_at_two;
  y[1] = odd_at_one + 2.0F * odd_at_two;
  y[2] = even_at_one + 4.0F * even_at_two;
  y[3] = odd_at_one + 8.0F * odd_at_two + m[5];
}

/// The first half of the output transform: down the columns.
DETECTOR_INLINE void interpolate_columns(const float* sums, const std::int32_t* offsets,
                                         Vec (&half)[kOutputs][kInputs]) {
  DETECTOR_UNROLL for (int j = 0; j < kInputs; ++j) {
    Vec column[kInputs];
    Vec outputs[kOutputs];
    DETECTOR_UNROLL for (int i = 0; i < kInputs; ++i) column[i] = load_once(sums + offsets[i * kInputs + j]);
    interpolate(column, outputs);
    DETECTOR_UNROLL for (int y = 0; y < kOutputs; ++y) half[y][j] = outputs[y];
  }
}

template <class Function>
DETECTOR_NOINLINE void write_tiles(const OutputTransform& t, const Tile* tiles, int count, Function curve) {
  const Epilogue& epilogue = t.epilogue;
  const Slope final_slope(epilogue.final_slope);
  for (const Tile* tile = tiles; tile < tiles + count; ++tile) {
    for (int f = 0; f < t.filters; f += kLanes) {
      Vec half[kOutputs][kInputs];
      interpolate_columns(t.sums + f, tile->sums, half);
      const Vec bias = load(t.bias + f);
      for (int y = 0; y < tile->height; ++y) {
        const std::ptrdiff_t pixel = static_cast<std::ptrdiff_t>(tile->y + y) * t.width + tile->x;
        Vec row[kOutputs];
        interpolate(half[y], row);
        DETECTOR_UNROLL for (int x = 0; x < kOutputs; ++x) row[x] = curve(row[x] + bias);
        DETECTOR_UNROLL for (int x = 0; x < kOutputs; ++x) {
          if (x >= tile->width) break;
          if (epilogue.residual != nullptr) {
            row[x] = final_slope(row[x] + load(epilogue.residual + (pixel + x) * epilogue.residual_stride + f));
          }
          store(t.out + (pixel + x) * t.out_stride + f, row[x]);
        }
      }
    }
  }
}

/// A slope never falls, so it can follow the pool and run a quarter as often.
DETECTOR_NOINLINE inline void write_pooled_tiles(const OutputTransform& t, const Tile* tiles, int count) {
  const Slope slope(t.epilogue.curve.slope);
  for (const Tile* tile = tiles; tile < tiles + count; ++tile) {
    for (int f = 0; f < t.filters; f += kLanes) {
      Vec half[kOutputs][kInputs];
      interpolate_columns(t.sums + f, tile->sums, half);
      const Vec bias = load(t.bias + f);
      for (int y = 0; y < tile->height; y += 2) {
        Vec upper[kOutputs];
        Vec lower[kOutputs];
        interpolate(half[y], upper);
        interpolate(half[y + 1], lower);
        float* out =
            t.out + (static_cast<std::ptrdiff_t>((tile->y + y) / 2) * t.width + tile->x / 2) * t.out_stride + f;
        DETECTOR_UNROLL for (int x = 0; x < kOutputs; x += 2, out += t.out_stride) {
          if (x >= tile->width) break;
          store(out, slope(larger(larger(upper[x], upper[x + 1]), larger(lower[x], lower[x + 1])) + bias));
        }
      }
    }
  }
}

inline void transform_output(const OutputTransform& t, const Tile* tiles, int count) {
  if (t.pooled) return write_pooled_tiles(t, tiles, count);
  with_curve(t.epilogue.curve, [&](auto curve) { write_tiles(t, tiles, count, curve); });
}

}  // namespace
}  // namespace detector::cpu::winograd
