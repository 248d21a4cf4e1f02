// cuDNN's descriptors, and the convolution that they describe together.
#pragma once

#include <cudnn.h>

#include <cstddef>
#include <functional>

#include "simulated/state.h"

namespace detector::simulated {

/// A tensor, or filters with K, C, R, S for N, C, H, W. Always packed.
struct Layout {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  bool nhwc = false;
  int n = 0, c = 0, h = 0, w = 0;

  bool half() const { return type == CUDNN_DATA_HALF; }
  std::size_t elements() const { return std::size_t{1} * n * c * h * w; }
  std::size_t bytes() const { return elements() * (half() ? 2 : 4); }
  std::size_t channel_step() const { return nhwc ? 1 : std::size_t{1} * h * w; }
  std::size_t at(std::size_t image, std::size_t channel, std::size_t y, std::size_t x) const {
    return nhwc ? ((image * h + y) * w + x) * c + channel : ((image * c + channel) * h + y) * w + x;
  }
};

struct Convolution {
  Layout x, w, y;
  ConvolutionShape shape;
  bool flipped = false;
  bool half_sums = false;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

/// Reports a violation unless the descriptors fit each other.
Convolution combine(cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t convolution,
                    cudnnTensorDescriptor_t y);

cudnnStatus_t cudnn_call(const char* name, Needs needs, const std::function<void()>& body);

}  // namespace detector::simulated
