// Choosing between FP16 and FP32 by trying both.
#pragma once

#include <memory>
#include <string>

#include "detector/model.h"
#include "runtime/backend.h"

namespace detector {

struct CompiledModel {
  Precision precision = Precision::fp32;
  std::string report;
  std::shared_ptr<const Plan> plan;
  std::shared_ptr<const Plan> fp32_plan;  ///< Kept beside an FP16 plan that the engine chose by itself.
};

/// `fp32` and `fp16` are honoured or fail, and `half` is what the device makes of it. Under `automatic`, FP16 is tried
/// if the device prefers it or our own CUDA kernels are wanted, and kept only if it agrees with FP32 and is faster;
/// that verdict is cached on disk.
CompiledModel compile_model(const Device& device, const Graph& graph, const ModelOptions& options);

/// For the CPU in a GPU's place: in `half` if the options ask for that, else in FP32.
CompiledModel compile_for_cpu(const Device& cpu, const Graph& graph, ModelOptions options);

/// For a CUDA GPU that cannot run FP32, for the reason given: FP16 in our own kernels, with the CPU's FP32 to check it
/// and to redo frames. Throws an Error if FP16 fails the check.
CompiledModel compile_without_library(const Device& gpu, const Device& cpu, const Graph& graph, ModelOptions options,
                                      const Error& without_fp32);

}  // namespace detector
