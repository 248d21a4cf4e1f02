// Trying a GPU against the CPU on one model.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "detector/model.h"
#include "engine/precision.h"
#include "engine/verdict.h"
#include "runtime/backend.h"

namespace detector {

/// What a trial reads off the machine.
struct Gauges {
  std::function<double()> now_ms;  ///< Since any fixed moment.
  std::function<bool()> busy;      ///< Whether other work is taking much of the CPU.
};

Gauges real_gauges();

/// The CPU's side is compiled and timed once, however many GPUs are tried. The arguments must outlive the object.
class DeviceTrial {
 public:
  DeviceTrial(const Device& cpu, const Graph& graph, const ModelOptions& options, const Gauges& gauges);

  struct Result {
    Verdict verdict;
    std::optional<CompiledModel> compiled;  ///< For the GPU, if it got through the whole trial.
  };

  /// Whatever goes wrong on the GPU is the verdict's fault; an Error of the CPU's is thrown.
  Result run(const Device& gpu);

  /// In FP32, unless the options ask for `half`.
  const CompiledModel& on_cpu();

 private:
  struct Lap {
    Response response;
    double ms = 0;
    bool busy = false;
  };

  Lap run_lap(const Plan& plan, const Graph& graph) const;
  Result run_model(const Device& gpu, const Lap& on_cpu) const;

  const Device& cpu_;
  const Graph& graph_;
  const ModelOptions& options_;
  const Gauges& gauges_;
  std::optional<CompiledModel> on_cpu_;
  std::optional<Lap> cpu_lap_;
};

}  // namespace detector
