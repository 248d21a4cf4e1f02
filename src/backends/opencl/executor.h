// The host's side of a run: it resizes and decodes one batch while the device runs another.
#pragma once

#include <memory>

#include "backends/opencl/network.h"

namespace detector::opencl {

std::unique_ptr<Executor> make_executor(const std::shared_ptr<const Network>& network, int batch);

}  // namespace detector::opencl
