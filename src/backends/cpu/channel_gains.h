// Evens out a convolution's input channels before they are rounded to 16 bits.
//
// A loud channel with small weights would take all the bits of its row, and its weights would round to nothing. So each
// input channel is multiplied by a gain, the size of the weights that it meets, and those weights are divided by it.
// The sums stay the same, and a channel gets bits in line with what it adds to them.
#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/convolutions.h"

namespace detector::cpu {

class ChannelGains {
 public:
  ChannelGains() = default;
  /// For an ungrouped convolution. They are measured before any weights that are added later are packed.
  ChannelGains(ProgramBuilder& builder, const ConvNode& node);

  /// In Workspace::weights. They go on to a whole cache line.
  std::size_t offset() const { return offset_; }
  /// The same values, for packers.
  const float* values() const { return values_->data(); }

 private:
  std::shared_ptr<std::vector<float>> values_;
  std::size_t offset_ = 0;
};

}  // namespace detector::cpu
