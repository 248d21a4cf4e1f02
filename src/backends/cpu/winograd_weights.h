// The weights of a Winograd layer, as its multiplications read them.
#pragma once

#include "backends/cpu/winograd_cuts.h"

namespace detector::cpu::winograd {

/// Offsets in Workspace::weights.
struct PackedWeights {
  std::size_t gains = 0;   ///< In pairs, for each channel.
  std::size_t scales = 0;  ///< For each filter, as OutputTransform takes them.
  std::size_t panels = 0;  ///< [panel][slice], each of Cuts::packed_floats.
};

PackedWeights pack_weights(ProgramBuilder& builder, const ConvNode& node, const Cuts& cuts);

}  // namespace detector::cpu::winograd
