// The last few input rows of a sliding window, with their borders, in a thread's scratch memory.
#pragma once

#include <algorithm>
#include <cstddef>

#include "backends/cpu/buffer.h"
#include "backends/cpu/step.h"
#include "graph/window.h"

namespace detector::cpu {

/// Whether a ring for this window is of about the size of as many input rows.
inline bool suits_ring(const Window& window) {
  const auto suits = [](const WindowAxis& axis) { return axis.dilation == 1 && axis.before <= axis.size; };
  return suits(window.y) && suits(window.x);
}

class RowRing {
 public:
  /// Also a row of zeros that Workspace::zeros must hold.
  static std::size_t row_floats(const Window& window, const Shape& input, int stride) {
    return round_up(static_cast<std::size_t>(window.x.before + input.w + window.x.after) * stride, kCacheLineFloats);
  }
  static std::size_t floats(const Window& window, const Shape& input, int stride) {
    return window.y.size * row_floats(window, input, stride);
  }

  RowRing(const Window& window, const Shape& input, int stride, float* memory, const float* zeros)
      : window_(window.y),
        height_(input.h),
        border_(static_cast<std::size_t>(window.x.before) * stride),
        row_floats_(row_floats(window, input, stride)),
        memory_(memory),
        zeros_(zeros) {
    for (int slot = 0; slot < window_.size; ++slot) {
      float* row = memory + slot * row_floats_;
      std::fill_n(row, border_, 0.0F);
      std::fill(row + border_ + static_cast<std::size_t>(input.w) * stride, row + row_floats_, 0.0F);
    }
  }

  /// Points `rows` at those under output row y, which may only grow. `fill(input row, first pixel)` writes a new one.
  template <class Fill>
  void slide_to(int y, const float** rows, const Fill& fill) {
    for (int i = 0, row = y * window_.stride - window_.before; i < window_.size; ++i, ++row) {
      if (row < 0 || row >= height_) {
        rows[i] = zeros_;
        continue;
      }
      float* slot = memory_ + row % window_.size * row_floats_;
      rows[i] = slot;
      if (row < unfilled_) continue;
      fill(row, slot + border_);
      unfilled_ = row + 1;
    }
  }

 private:
  WindowAxis window_;
  int height_;
  std::size_t border_;
  std::size_t row_floats_;
  float* memory_;
  const float* zeros_;
  int unfilled_ = 0;
};

}  // namespace detector::cpu
