#include "backends/cpu/multiplier.h"

namespace detector::cpu {

// It counts vector operations for one pixel.
bool pairs_are_faster(const Isa& isa, const Resources& resources, int channels, int filters) {
  if (isa.pairs == nullptr) return false;
  if (resources.always_16_bit) return true;
  constexpr float kToQuantizeVector = 5;
  constexpr float kToQuantizeRow = 12;
  constexpr float kToScaleSum = 4;
  const int lanes = isa.kernels->lanes;
  const auto inputs = static_cast<float>(divide_up(channels, lanes));
  const auto sums = static_cast<float>(divide_up(filters, lanes));
  const float products = inputs * static_cast<float>(lanes) * sums / isa.pairs->speed_up;
  return products + kToQuantizeRow + kToQuantizeVector * inputs + kToScaleSum * sums <
         static_cast<float>(channels) * sums;
}

Multiplier::Multiplier(const Kernels& kernels, const PairKernels* pairs, Storage input, int rows, int channels)
    : kernels_(&kernels), pairs_(pairs), input_(input) {
  if (!stages()) return;
  stride_ = round_up(pairs != nullptr ? divide_up(channels, 2) : channels, kernels.lanes);
  // At a multiple of 1 KB, the rows of a tile would crowd into a few of the cache's sets.
  if (stride_ % (16 * kCacheLineFloats) == 0) stride_ += kCacheLineFloats;
  scale_floats_ = round_up<std::size_t>(rows, kCacheLineFloats);
  word_floats_ = round_up<std::size_t>(rows * stride_, kCacheLineFloats);
}

const float* Multiplier::stage(const void* in, std::ptrdiff_t stride, int rows, int channels, float* scratch,
                               Product& product) const {
  product.rows = rows;
  product.stride = stages() ? stride_ : stride;
  if (!stages()) return static_cast<const float*>(in);
  float* words = scratch + scale_floats_;
  product.row_scales = scratch;
  if (pairs_ != nullptr) {
    pairs_->quantize({in, stride, input_, rows, channels, words, stride_, scratch});
  } else {
    kernels_->fp16.widen(in, stride, words, stride_, rows, channels);
  }
  return words;
}

void Multiplier::aim(const Workspace& space, const Slab& slab, Product& product) const {
  product.segments = slab.taps;
  product.depth = slab.channels;
  product.filters = slab.filters;
  product.weights = space.weights + slab.offset;
  if (pairs_ == nullptr) return;
  product.depth = round_up(slab.channels, kernels_->lanes) / 2;
  product.filter_scales = product.weights;
  product.weights += round_up(slab.filters, kernels_->lanes);
}

}  // namespace detector::cpu
