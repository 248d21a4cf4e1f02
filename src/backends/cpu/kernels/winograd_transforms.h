// Winograd's transforms of inputs and outputs: down the columns of a tile, then along its rows. Each lane is a channel,
// so nothing is shuffled. Both are in FP32, whatever the tensors store and the products multiply.
#pragma once

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/winograd_points.h"

namespace detector::cpu::winograd {
namespace {

/// A Whole tile has three or four outputs each way, which take the same arithmetic. Its pixels are that many bytes
/// from `corner`.
template <int Step, bool Whole, class Element>
DETECTOR_NOINLINE void transform_tile(const InputTransform& t, std::uintptr_t corner, const std::uintptr_t* pixels,
                                      const Tile& tile) {
  constexpr int kCount = kSide<Step>;
  const std::int32_t* offsets = t.offsets != nullptr ? t.offsets : tile.inputs;
  const int channels = t.channels;
  const auto chunk_of = [out = t.out, stride = t.chunk_stride](unsigned c) {
    return out + c / kChunk * stride + c % kChunk;
  };
  for (int c = 0; c < channels; c += kLanes, corner += kLanes * sizeof(Element)) {
    // GCC would otherwise copy both tables to the stack for each tile.
    pixels = opaque(pixels);
    offsets = opaque(offsets);
    float* chunk = opaque(chunk_of(c));
    Vec half[kCount][kCount];
    DETECTOR_UNROLL for (int x = 0; x < kCount; ++x) {
      Vec column[kCount];
      DETECTOR_UNROLL for (int y = 0; y < kCount; ++y) column[y] =
          load_once(reinterpret_cast<const Element*>(corner + pixels[y * kCount + x]));
      Points<Step>::from_inputs(column, Whole ? kOutputs : tile.height);
      DETECTOR_UNROLL for (int i = 0; i < kCount; ++i) half[i][x] = column[i];
    }
    DETECTOR_UNROLL for (int i = 0; i < kCount; ++i) {
      Points<Step>::from_inputs(half[i], Whole ? kOutputs : tile.width);
      DETECTOR_UNROLL for (int j = 0; j < kCount; ++j) store(chunk + offsets[i * kCount + j], half[i][j]);
    }
  }
  // The padding meets weights of zero, which would not cancel a stray NaN.
  if (channels == t.padded_channels) return;
  for (int c = channels - channels % kLanes; c < t.padded_channels; c += kLanes) {
    const Bits real = first_lanes(channels - c);
    for (int point = 0; point < kCount * kCount; ++point) {
      float* values = chunk_of(c) + offsets[point];
      store(values, masked(load(values), real));
    }
  }
}

template <int Step, class Element>
void transform_tiles(const InputTransform& t, const Tile* tiles, int count) {
  constexpr int kCount = kSide<Step>;
  const std::ptrdiff_t pixel_bytes = t.stride * static_cast<std::ptrdiff_t>(sizeof(Element));
  std::uintptr_t inner[kCount * kCount];
  DETECTOR_UNROLL for (int y = 0; y < kCount; ++y) {
    DETECTOR_UNROLL for (int x = 0; x < kCount; ++x) inner[y * kCount + x] =
        (y * static_cast<std::ptrdiff_t>(t.width) + x) * pixel_bytes;
  }
  InputTransform moved = t;
  for (const Tile* tile = tiles; tile < tiles + count; ++tile, moved.out += t.tile_stride) {
    const int top = tile->y * Step - t.top;
    const int left = tile->x * Step - t.left;
    // An integer, as it may lie outside the tensor.
    const std::uintptr_t corner =
        reinterpret_cast<std::uintptr_t>(t.in) + (static_cast<std::ptrdiff_t>(top) * t.width + left) * pixel_bytes;
    const std::uintptr_t* pixels = inner;
    std::uintptr_t bordered[kCount * kCount];
    if (top < 0 || left < 0 || top + kCount > t.height || left + kCount > t.width) {
      const std::uintptr_t zeros = reinterpret_cast<std::uintptr_t>(t.zeros) - corner;
      for (int y = 0; y < kCount; ++y) {
        const int width = top + y >= 0 && top + y < t.height ? t.width : 0;
        DETECTOR_UNROLL for (int x = 0; x < kCount; ++x) {
          const bool real = static_cast<unsigned>(left + x) < static_cast<unsigned>(width);
          bordered[y * kCount + x] = real ? inner[y * kCount + x] : zeros;
        }
      }
      pixels = bordered;
    }
    if (tile->height > 2 && tile->width > 2) {
      transform_tile<Step, true, Element>(moved, corner, pixels, *tile);
    } else {
      transform_tile<Step, false, Element>(moved, corner, pixels, *tile);
    }
  }
}

template <class Element>
void transform_input(const InputTransform& t, const Tile* tiles, int count) {
  t.step == 1 ? transform_tiles<1, Element>(t, tiles, count) : transform_tiles<2, Element>(t, tiles, count);
}

/// Calls `write(tile, filter, outputs)` with each vector of a tile's sums, transformed down its columns.
template <int Step, class Write>
DETECTOR_INLINE void for_each_output(const OutputTransform& t, const Write& write) {
  constexpr int kCount = kSide<Step>;
  for (const Tile* tile = t.tiles; tile < t.tiles + t.tile_count; ++tile) {
    for (int f = 0; f < t.filters; f += kLanes) {
      const float* sums = opaque(t.sums + f);
      const std::int32_t* offsets = opaque(tile->sums);
      Vec half[kOutputs][kCount];
      DETECTOR_UNROLL for (int j = 0; j < kCount; ++j) {
        Vec column[kCount];
        Vec outputs[kOutputs];
        DETECTOR_UNROLL for (int i = 0; i < kCount; ++i) column[i] = load_once(sums + offsets[i * kCount + j]);
        Points<Step>::to_outputs(column, outputs);
        DETECTOR_UNROLL for (int y = 0; y < kOutputs; ++y) half[y][j] = outputs[y];
      }
      write(*tile, f, half);
    }
  }
}

template <int Step, class Function, class Element>
DETECTOR_NOINLINE void write_tiles(const OutputTransform& t) {
  const Epilogue& epilogue = t.epilogue;
  const Function activate(epilogue.first);
  const LeakyRelu final_activate(epilogue.final_slope);
  for_each_output<Step>(t, [&](const Tile& tile, int f, const auto& half) DETECTOR_ALWAYS_INLINE {
    const Vec scale = load(t.scales + f);
    const Vec bias = load(t.bias + f);
    const std::ptrdiff_t pixel = static_cast<std::ptrdiff_t>(tile.y) * t.width + tile.x;
    const Element* residuals = residual_at<Element>(epilogue, pixel, f);
    Element* outputs = static_cast<Element*>(t.out) + pixel * t.out_stride + f;
    const std::ptrdiff_t out_stride = t.out_stride;
    const std::ptrdiff_t residual_stride = epilogue.residual_stride;
    const std::ptrdiff_t width = t.width;
    const int height = tile.height;
    const int columns = tile.width;
    DETECTOR_UNROLL for (int y = 0; y < kOutputs; ++y) {
      if (y >= height) continue;
      Vec row[kOutputs];
      Points<Step>::to_outputs(half[y], row);
      DETECTOR_UNROLL for (int x = 0; x < kOutputs; ++x) row[x] = activate(row[x] * scale + bias);
      if (residuals != nullptr) {
        const Element* residual = residuals + y * width * residual_stride;
        DETECTOR_UNROLL for (int x = 0; x < kOutputs; ++x, residual += residual_stride) {
          if (x < columns) row[x] = final_activate(row[x] + load(residual));
        }
      }
      Element* out = outputs + y * width * out_stride;
      DETECTOR_UNROLL for (int x = 0; x < kOutputs; ++x, out += out_stride) {
        if (x < columns) store(out, row[x]);
      }
    }
  });
}

/// Neither a scale nor a leaky ReLU ever falls, so they can follow the pool and run a quarter as often.
template <int Step, class Element>
DETECTOR_NOINLINE void write_pooled_tiles(const OutputTransform& t) {
  const LeakyRelu activate(t.epilogue.first);
  for_each_output<Step>(t, [&](const Tile& tile, int f, const auto& half) DETECTOR_ALWAYS_INLINE {
    for (int y = 0; y < tile.height; y += 2) {
      Vec upper[kOutputs];
      Vec lower[kOutputs];
      Points<Step>::to_outputs(half[y], upper);
      Points<Step>::to_outputs(half[y + 1], lower);
      const std::ptrdiff_t pixel = static_cast<std::ptrdiff_t>((tile.y + y) / 2) * t.width + tile.x / 2;
      Element* out = static_cast<Element*>(t.out) + pixel * t.out_stride + f;
      DETECTOR_UNROLL for (int x = 0; x < kOutputs; x += 2, out += t.out_stride) {
        const Vec largest = larger(larger(upper[x], upper[x + 1]), larger(lower[x], lower[x + 1]));
        if (x < tile.width) store(out, activate(largest * load(t.scales + f) + load(t.bias + f)));
      }
    }
  });
}

template <class Element>
void transform_output(const OutputTransform& t) {
  with_count<2>(t.step, [&](auto step) {
    constexpr int kStep = decltype(step)::kValue;
    if (t.pooled) return write_pooled_tiles<kStep, Element>(t);
    with_activation(t.epilogue.first,
                    [&](auto function) { write_tiles<kStep, typename decltype(function)::Type, Element>(t); });
  });
}

}  // namespace
}  // namespace detector::cpu::winograd
