// Asks the real cuDNN which engines it has for a GPU that is only described.
#pragma once

#include <cstdint>
#include <optional>

#include "deviceless/cudnn_library.h"
#include "simulated/simulator.h"

namespace detector::deviceless {

/// The workspace of the first precompiled tensor-core engine that gives a plan for the convolution on that `sm`.
std::optional<std::int64_t> tensor_core_workspace(const Cudnn& cudnn, int sm, const simulated::Work& convolution);

}  // namespace detector::deviceless
