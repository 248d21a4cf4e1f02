// A tile of sums in registers, and the ways of finding its inputs.
#pragma once

#include "backends/cpu/kernels/activations.h"
#include "backends/cpu/kernels/words.h"

namespace detector::cpu {
namespace {

template <int Rows, int Vectors>
struct Sums {
  DETECTOR_INLINE void start(const float* from, std::ptrdiff_t stride) {
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r, from = opaque(from + stride)) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[r][v] = load(from + v * kLanes);
    }
  }

  DETECTOR_INLINE void start_each_row(const float* from) {
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[r][v] = load(from + v * kLanes);
    }
  }

  DETECTOR_INLINE void clear() {
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[r][v] = zero_made_here();
    }
  }

  /// Adds *input(r) · weights to each row r.
  template <class Input>
  DETECTOR_INLINE void add_products(const float* weights, const Input& input) {
    Vec loaded[Vectors];
    DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) loaded[v] = load_once(weights + v * kLanes);
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r) {
      if constexpr (Vectors == 1) {
        add_lone_word_product(values[r][0], input(r), loaded[0]);
      } else {
        const auto factor = broadcast_word(input(r));
        DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) add_word_product(values[r][v], factor, loaded[v]);
      }
    }
  }

  DETECTOR_INLINE void scale_each_row(const float* factors) {
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[r][v] *= load(factors + v * kLanes);
    }
  }

  /// Turns sums of pairs into floats, each times the scale of its row.
  DETECTOR_INLINE void dequantize(const float* row_scales) {
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r) {
      const Vec scale = splat(row_scales[r]);
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[r][v] = sums_as_floats(values[r][v]) * scale;
    }
  }

  /// The same, added to earlier sums.
  DETECTOR_INLINE void dequantize_onto(const float* row_scales, const float* from, std::ptrdiff_t stride) {
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r, from = opaque(from + stride)) {
      const Vec scale = splat(row_scales[r]);
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) {
        values[r][v] = sums_as_floats(values[r][v]) * scale + load(from + v * kLanes);
      }
    }
  }

  /// Multiplies each row by the factors, and adds earlier sums.
  DETECTOR_INLINE void scale_onto(const float* factors, const float* from, std::ptrdiff_t stride) {
    Vec loaded[Vectors];
    DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) loaded[v] = load_once(factors + v * kLanes);
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r, from = opaque(from + stride)) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[r][v] =
          values[r][v] * loaded[v] + load(from + v * kLanes);
    }
  }

  template <class Function>
  DETECTOR_INLINE void write(float* to, std::ptrdiff_t stride, const Function& function) const {
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r, to = opaque(to + stride)) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) store(to + v * kLanes, function(values[r][v]));
    }
  }

  DETECTOR_INLINE void write(float* to, std::ptrdiff_t stride) const {
    write(to, stride, [](Vec sum) { return sum; });
  }

  /// Writes each sum plus its residual.
  DETECTOR_INLINE void write_plus(const float* residuals, std::ptrdiff_t residual_stride, float* to,
                                  std::ptrdiff_t stride) const {
    DETECTOR_UNROLL for (int r = 0; r < Rows;
                         ++r, to = opaque(to + stride), residuals = opaque(residuals + residual_stride)) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v)
          store(to + v * kLanes, values[r][v] + load(residuals + v * kLanes));
    }
  }

  Vec values[Rows][Vectors];
};

/// The inputs of a tile whose rows are evenly spaced. One pointer serves three rows, as x86 can add 1 or 2 strides.
template <int Rows>
class StridedRows {
 public:
  DETECTOR_INLINE StridedRows(const Product& p, int segment, std::ptrdiff_t row)
      : StridedRows(p.sources[segment] + row * p.stride + p.first_channel, p.stride) {}

  DETECTOR_INLINE StridedRows(const float* first, std::ptrdiff_t stride)
      : stride_(opaque(stride * static_cast<std::ptrdiff_t>(sizeof(float)))) {
    threes_[0] = reinterpret_cast<const char*>(first);
    DETECTOR_UNROLL for (int i = 1; i < kThrees; ++i) threes_[i] = threes_[i - 1] + 3 * stride_;
  }

  DETECTOR_INLINE const float* at(int row, int k) const {
    return reinterpret_cast<const float*>(threes_[row / 3] + row % 3 * stride_) + k;
  }
  DETECTOR_INLINE void advance(std::ptrdiff_t floats) {
    DETECTOR_UNROLL for (int i = 0; i < kThrees; ++i) threes_[i] = opaque(threes_[i] + floats * sizeof(float));
    stride_ = opaque(stride_);
  }

 private:
  static constexpr int kThrees = (Rows + 2) / 3;
  std::ptrdiff_t stride_;
  const char* threes_[kThrees];
};

template <int Rows>
class GatheredRows {
 public:
  DETECTOR_INLINE GatheredRows(const Product& p, int segment, std::ptrdiff_t row) : channel_(p.first_channel) {
    DETECTOR_UNROLL for (int r = 0; r < Rows; ++r) rows_[r] = p.sources[segment * p.stride + row + r];
  }

  DETECTOR_INLINE const float* at(int row, int k) const { return rows_[row] + channel_ + k; }
  DETECTOR_INLINE void advance(int floats) { channel_ += floats; }

 private:
  std::ptrdiff_t channel_;
  const float* rows_[Rows];
};

}  // namespace
}  // namespace detector::cpu
