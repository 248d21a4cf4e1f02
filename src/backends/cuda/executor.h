// Running a plan.
#pragma once

#include <memory>

#include "backends/cuda/plan.h"

namespace detector::cuda {

/// The plan's GPU must be the thread's current one.
std::unique_ptr<Executor> make_executor(const CudaPlan& plan, int batch);

}  // namespace detector::cuda
