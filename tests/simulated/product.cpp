#include "simulated/product.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace detector::simulated {
namespace {

// 6 rows by 2 vectors fill AVX2's registers. A panel of 256 by 16 stays in the first cache, and 180 rows in the second.
constexpr std::size_t kTileRows = 6;
constexpr std::size_t kLanes = 8;
constexpr std::size_t kPanel = 2 * kLanes;
constexpr std::size_t kDepthBlock = 256;
constexpr std::size_t kRowBlock = 30 * kTileRows;

using Vector = float __attribute__((vector_size(kLanes * sizeof(float)), aligned(alignof(float)), may_alias));

struct Tile {
  const float* rows;
  std::size_t row_step;
  const float* panel;
  std::size_t depth;
  float* sums;
  std::size_t sum_step;
};

__attribute__((always_inline)) inline void add_tile(const Tile& tile) {
  Vector sums[kTileRows][2] = {};
  const auto* panel = reinterpret_cast<const Vector*>(tile.panel);
  for (std::size_t d = 0; d < tile.depth; ++d, panel += 2) {
#pragma GCC unroll 6
    for (std::size_t r = 0; r < kTileRows; ++r) {
      const float value = tile.rows[r * tile.row_step + d];
      sums[r][0] += value * panel[0];
      sums[r][1] += value * panel[1];
    }
  }
#pragma GCC unroll 6
  for (std::size_t r = 0; r < kTileRows; ++r) {
    auto* const to = reinterpret_cast<Vector*>(tile.sums + r * tile.sum_step);
    to[0] += sums[r][0];
    to[1] += sums[r][1];
  }
}

void add_tile_portably(const Tile& tile) { add_tile(tile); }

#ifdef __x86_64__
__attribute__((target("avx2,fma")))
#endif
void add_tile_with_wide_vectors(const Tile& tile) {
  add_tile(tile);
}

void add_tile_in_half(const Tile& tile) {
  for (std::size_t r = 0; r < kTileRows; ++r) {
    for (std::size_t c = 0; c < kPanel; ++c) {
      float& sum = tile.sums[r * tile.sum_step + c];
      for (std::size_t d = 0; d < tile.depth; ++d) {
        sum = from_half(to_half(sum + tile.rows[r * tile.row_step + d] * tile.panel[d * kPanel + c]));
      }
    }
  }
}

std::size_t round_up(std::size_t value, std::size_t step) { return (value + step - 1) / step * step; }

/// Kept between products, since fresh pages would cost as much as the arithmetic. The double's lock guards them.
struct Scratch {
  std::vector<float> panels, lines, sums;
};

float* room(std::vector<float>& buffer, std::size_t count) {
  constexpr std::size_t kLine = 64;
  buffer.resize(std::max(buffer.size(), count + kLine));
  return buffer.data() + (kLine - reinterpret_cast<std::uintptr_t>(buffer.data()) % kLine) / sizeof(float);
}

/// `count` rows or columns from `first` on, as the product sees them, then zeros up to `padded`.
void load_lines(const Product& p, const std::function<void(std::size_t, float*)>& load, std::size_t first,
                std::size_t count, std::size_t padded, float* lines) {
  for (std::size_t i = 0; i < count; ++i) {
    float* const line = lines + i * p.depth;
    load(first + i, line);
    if (p.tf32) std::transform(line, line + p.depth, line, to_tf32);
    if (p.backwards) std::reverse(line, line + p.depth);
  }
  std::fill(lines + count * p.depth, lines + padded * p.depth, 0.0F);
}

void pack_columns(const Product& p, float* lines, float* panels) {
  for (std::size_t first = 0; first < p.columns; first += kPanel) {
    load_lines(p, p.load_column, first, std::min(kPanel, p.columns - first), kPanel, lines);
    for (std::size_t d = 0; d < p.depth; ++d) {
#pragma GCC unroll 16
      for (std::size_t c = 0; c < kPanel; ++c) *panels++ = lines[c * p.depth + d];
    }
  }
}

void store_row(const Product& p, std::size_t row, float* sums, float* old) {
  const std::size_t start = p.result_start(row);
  if (p.scale != 1) std::transform(sums, sums + p.columns, sums, [&](float sum) { return sum * p.scale; });
  if (p.accumulate) {
    p.result.load(start, p.result_step, p.columns, old);
    std::transform(sums, sums + p.columns, old, sums, std::plus<>());
  }
  p.result.store(start, p.result_step, p.columns, sums);
}

}  // namespace

void multiply(const Product& product) {
  static Scratch& scratch = *new Scratch;
  const std::size_t depth = product.depth;
  const std::size_t columns = round_up(product.columns, kPanel);
  float* const panels = room(scratch.panels, columns * depth);
  float* const lines = room(scratch.lines, kRowBlock * depth);
  float* const sums = room(scratch.sums, (kRowBlock + 1) * columns);
  const auto add_quickly = has_wide_vectors() ? add_tile_with_wide_vectors : add_tile_portably;
  const auto add = product.half_sums ? add_tile_in_half : add_quickly;

  pack_columns(product, lines, panels);
  for (std::size_t first = 0; first < product.rows; first += kRowBlock) {
    const std::size_t rows = std::min(kRowBlock, product.rows - first);
    load_lines(product, product.load_row, first, rows, round_up(rows, kTileRows), lines);
    std::fill_n(sums, round_up(rows, kTileRows) * columns, 0.0F);
    for (std::size_t d = 0; d < depth; d += kDepthBlock) {
      for (std::size_t c = 0; c < columns; c += kPanel) {
        for (std::size_t r = 0; r < rows; r += kTileRows) {
          add({lines + r * depth + d, depth, panels + c * depth + d * kPanel, std::min(kDepthBlock, depth - d),
               sums + r * columns + c, columns});
        }
      }
    }
    for (std::size_t r = 0; r < rows; ++r)
      store_row(product, first + r, sums + r * columns, sums + kRowBlock * columns);
  }
}

}  // namespace detector::simulated
