#include "backends/cpu/multiplier.h"

namespace detector::cpu {

// Both sides count the vector operations for one pixel.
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
  stride_ = pixel_stride(pairs != nullptr ? divide_up(channels, 2) : channels, kernels.lanes, Storage::fp32);
  scale_floats_ = round_up<std::size_t>(rows, kCacheLineFloats);
  word_floats_ = round_up<std::size_t>(rows * stride_, kCacheLineFloats);
}

const float* Multiplier::stage(const Workspace& space, const Slab& slab, const void* in, std::ptrdiff_t stride,
                               int rows, float* scratch, Product& product) const {
  product.rows = rows;
  product.stride = stages() ? stride_ : stride;
  if (!stages()) return static_cast<const float*>(in);
  float* words = scratch + scale_floats_;
  product.row_scales = scratch;
  if (pairs_ != nullptr) {
    pairs_->quantize(
        {in, stride, input_, rows, slab.channels, space.weights + slab.gains_offset, words, stride_, scratch});
  } else {
    kernels_->fp16.widen(in, stride, words, stride_, rows, slab.channels);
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

SumRoute::SumRoute(ProgramBuilder& builder, const ConvNode& node)
    : out_(builder.use(node.id)),
      epilogue_(builder, node),
      stride_(out_.storage == Storage::fp32 ? out_.stride : builder.whole_vectors(node.out.c)) {}

float* SumRoute::direct(const Workspace& space, std::ptrdiff_t pixel, int filter, float* scratch, bool from_bias,
                        bool closes, Product& product) const {
  float* unfinished = (out_.storage == Storage::fp32 ? space.at(out_, pixel) : scratch) + filter;
  product.start = from_bias ? epilogue_.bias(space, filter) : unfinished;
  product.start_stride = from_bias ? 0 : stride_;
  product.out = closes ? static_cast<void*>(space.address(out_, pixel, filter)) : unfinished;
  product.out_stride = closes ? out_.stride : stride_;
  product.storage = closes ? out_.storage : Storage::fp32;
  product.epilogue = closes ? epilogue_.at(space, pixel, filter) : Epilogue{};
  return unfinished;
}

}  // namespace detector::cpu
