// A compiled network is a list of steps, each a number of tasks that may run at the same time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels.h"
#include "detector/types.h"

namespace detector::cpu {

constexpr int value_bytes(Storage storage) { return storage == Storage::fp32 ? 4 : 2; }

/// A tensor in the arena, channels innermost. It may be a run of the channels of a wider one.
struct View {
  int block = -1;
  int first_channel = 0;
  std::ptrdiff_t stride = 0;
  Shape shape;
  Storage storage = Storage::fp32;

  explicit operator bool() const { return block >= 0; }
  std::ptrdiff_t row_stride() const { return stride * shape.w; }
};

/// What a task works with.
struct Workspace {
  char* address(const View& view, std::ptrdiff_t pixel = 0, int channel = 0) const {
    const std::ptrdiff_t value = view.first_channel + pixel * view.stride + channel;
    return reinterpret_cast<char*>(blocks[view.block]) + value * value_bytes(view.storage);
  }
  char* row_address(const View& view, int y, int channel = 0) const {
    return address(view, static_cast<std::ptrdiff_t>(y) * view.shape.w, channel);
  }
  /// These two are only for tensors that `choose_storage` keeps in FP32.
  float* at(const View& view, std::ptrdiff_t pixel = 0) const {
    return blocks[view.block] + view.first_channel + pixel * view.stride;
  }
  float* row(const View& view, int y) const { return at(view, static_cast<std::ptrdiff_t>(y) * view.shape.w); }

  const TensorKernels& kernels_for(const View& view) const {
    return view.storage == Storage::fp32 ? kernels.fp32 : kernels.fp16;
  }

  const Kernels& kernels;
  float* const* blocks;
  const float* weights;
  const float* zeros;
  float* scratch;                 ///< The thread's own, and only for the length of the task.
  const float* planes = nullptr;  ///< If set, the input is not in the arena, but in these planes of one channel each.
};

/// Immutable once built, as every context of a model runs the same ones.
class Step {
 public:
  virtual ~Step() = default;

  virtual int tasks() const = 0;
  virtual void run(int task, const Workspace& space) const = 0;
};

template <class Integer>
constexpr Integer divide_up(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

template <class Integer>
constexpr Integer round_up(Integer value, Integer unit) {
  return divide_up(value, unit) * unit;
}

struct Range {
  std::ptrdiff_t first = 0;
  std::ptrdiff_t end = 0;

  int start() const { return static_cast<int>(first); }
  int size() const { return static_cast<int>(end - first); }
};

/// One of `parts` nearly equal runs of `total`. All but the last end on a multiple of `unit`.
inline Range part_of(std::ptrdiff_t total, int parts, int index, std::ptrdiff_t unit = 1) {
  const std::ptrdiff_t units = divide_up(total, unit);
  return {units * index / parts * unit, std::min(total, units * (index + 1) / parts * unit)};
}

/// Into how many parts of at most about `largest` to cut `total`, so that each of the threads gets as many.
inline int count_parts(std::ptrdiff_t total, std::ptrdiff_t largest, int threads) {
  const auto parts = round_up<std::ptrdiff_t>(divide_up(total, std::max<std::ptrdiff_t>(largest, 1)), threads);
  return static_cast<int>(std::min(parts, total));
}

}  // namespace detector::cpu
