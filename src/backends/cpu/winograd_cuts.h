// How a Winograd layer is cut up to suit the caches and the threads.
#pragma once

#include "backends/cpu/convolutions.h"

namespace detector::cpu::winograd {

/// Only `pairs`, and with them the slices, affect the results. Neither depends on the threads.
struct Cuts {
  Cuts(const ConvNode& node, const Isa& isa, const Resources& resources);

  /// Of a sum over that many channels.
  int words(int count) const;
  int channels_in(int slice) const { return std::min(slice_channels, channels - slice * slice_channels); }
  int depth_of(int slice) const { return words(channels_in(slice)); }
  /// The weights of one panel and slice.
  std::size_t packed_floats() const {
    return compact ? static_cast<std::size_t>(words(slice_channels)) * kTaps * panel : kMatrices * matrix_stride;
  }

  const PairKernels* pairs;  ///< Null for FP32.
  int step;
  int channels;
  bool compact;       ///< The weights stay 3×3, and are transformed a band at a time in every block.
  bool weights_stay;  ///< In the second-level cache, from one block to the next.
  bool shared;        ///< Too few blocks to go round: all are transformed first, and then threads share the filters.
  int blocks;
  int panel;
  int slices;  ///< Of the channels.
  int slice_channels;
  std::ptrdiff_t group_stride;
  std::ptrdiff_t matrix_stride;
};

/// About what a thread needs for a block's inputs, its sums and a band of weights. It depends neither on the threads
/// nor on the instruction set, so neither does the choice of algorithm.
double scratch_bytes(const ConvNode& node, const Caches& caches);

}  // namespace detector::cpu::winograd
