// Between tensors and products: the choice of arithmetic, inputs in the form that it multiplies, and where sums go.
#pragma once

#include "backends/cpu/convolutions.h"

namespace detector::cpu {

/// Whether a pointwise sum of that many channels is faster in the instruction set's pairs, their making included.
bool pairs_are_faster(const Isa& isa, const Resources& resources, int channels, int filters);

/// Runs products whose inputs are evenly spaced rows. FP32 rows are multiplied where they lie; other rows are first
/// quantized or widened into scratch memory.
class Multiplier {
 public:
  Multiplier() = default;
  /// `pairs` is null for FP32. The sizes are the most that `stage` will get.
  Multiplier(const Kernels& kernels, const PairKernels* pairs, Storage input, int rows, int channels);

  const PairKernels* pairs() const { return pairs_; }
  bool stages() const { return pairs_ != nullptr || input_ != Storage::fp32; }
  std::size_t scratch_floats() const { return scale_floats_ + word_floats_; }

  /// Takes the slab's channels of those rows, and sets the product's rows, stride and row scales. Returns its source.
  const float* stage(const Workspace& space, const Slab& slab, const void* in, std::ptrdiff_t stride, int rows,
                     float* scratch, Product& product) const;
  /// Sets the product's weights, filters and depth, for a slab that was packed with the same pairs.
  void aim(const Workspace& space, const Slab& slab, Product& product) const;
  void multiply(const Product& product) const {
    (pairs_ != nullptr ? pairs_->products : kernels_->products).multiply(product);
  }

 private:
  const Kernels* kernels_ = nullptr;
  const PairKernels* pairs_ = nullptr;
  Storage input_ = Storage::fp32;
  std::ptrdiff_t stride_ = 0;  ///< Of the rows in scratch memory.
  std::size_t scale_floats_ = 0;
  std::size_t word_floats_ = 0;
};

/// Carries a convolution's sums through several products, and from the last into its output. Unfinished sums wait in
/// the output, or in scratch memory if the output would round them.
class SumRoute {
 public:
  SumRoute() = default;
  SumRoute(ProgramBuilder& builder, const ConvNode& node);

  /// For the unfinished sums of that many pixels.
  std::size_t scratch_floats(std::size_t pixels) const { return out_.storage == Storage::fp32 ? 0 : pixels * stride_; }

  /// For the outputs from that pixel and filter on: sets where the product starts and where it writes. `scratch` is
  /// that pixel's place there. Returns where its unfinished sums wait.
  float* direct(const Workspace& space, std::ptrdiff_t pixel, int filter, float* scratch, bool from_bias, bool closes,
                Product& product) const;

 private:
  View out_;
  ConvEpilogue epilogue_;
  std::ptrdiff_t stride_ = 0;  ///< Of the unfinished sums.
};

}  // namespace detector::cpu
