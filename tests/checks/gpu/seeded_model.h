// A network with random weights that behave like trained ones.
#pragma once

#include <string>

#include "darknet/network.h"

namespace detector::gpu_check {

/// Each convolution is scaled so that its output has unit size on a photograph-like input, at any depth, and objects
/// are made rare, as they are after training.
Network seeded_model(const std::string& cfg, int side);

}  // namespace detector::gpu_check
