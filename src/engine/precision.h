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

/// An explicit precision is honoured or fails. Under `automatic`, a device that prefers FP16 keeps it only if it agrees
/// with FP32 and is faster; that verdict is cached on disk.
CompiledModel compile_model(const Device& device, const Graph& graph, const ModelOptions& options);

}  // namespace detector
