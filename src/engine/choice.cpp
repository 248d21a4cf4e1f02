#include "engine/choice.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_backend.h"
#include "base/error.h"
#include "base/text.h"
#include "engine/devices.h"

namespace detector {
namespace {

// Less is within the noise of a short trial, and not worth a driver's start-up time and memory.
constexpr double kClearSpeedUp = 1.2;

Choice announced(const Device& device, CompiledModel compiled, const LogSink& log) {
  Choice choice{device.info(), std::move(compiled)};
  if (device.has_fp16()) inform(log, concat(choice.device.name, ": ", choice.compiled.report));
  return choice;
}

Choice compile_on(const std::string& name, const Graph& graph, const ModelOptions& options) {
  const auto open = [&](Precision precision, KernelChoice kernels) { return open_device(name, precision, kernels); };
  return choose_named(open, *cpu::open_device(), graph, options);
}

// Null if there is no CUDA GPU that opens without a library.
std::unique_ptr<Device> open_without_library(const DeviceOpener& open) {
  try {
    std::unique_ptr<Device> device = open(Precision::fp16, KernelChoice::own);
    return is_cuda(device->info()) ? std::move(device) : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

std::string title(const KnownGpu& gpu) { return concat(gpu.id, " (", gpu.name, ")"); }

std::string times_of(const Verdict& verdict) {
  const auto ms = [](double value) { return fixed(value, value < 1 ? 3 : 1) + " ms"; };
  return concat("takes ", ms(verdict.gpu_ms), verdict.sample_only ? " for a sample network" : " a frame",
                ", and the CPU ", ms(verdict.cpu_ms));
}

class Chooser {
 public:
  Chooser(const Device& cpu, const Graph& graph, const ModelOptions& options, const Gauges& gauges)
      : cpu_(cpu), graph_(graph), options_(options), trial_(cpu, graph, options, gauges) {}

  /// Empty if no GPU will do; `objections` then has a line for each.
  std::optional<Choice> choose_gpu(const GpuFinder& finder) {
    if (const auto known = finder.remembered(); known && all_have_lost(*known)) return std::nullopt;
    objections_.clear();
    std::vector<Entrant> winners;
    for (std::unique_ptr<Device>& device : finder.open(options_.log)) {
      Entrant entrant = judge(std::move(device));
      if (accepts(entrant.gpu, entrant.result.verdict)) winners.push_back(std::move(entrant));
    }
    std::stable_sort(winners.begin(), winners.end(), [](const Entrant& a, const Entrant& b) {
      return a.result.verdict.gpu_ms < b.result.verdict.gpu_ms;
    });
    for (Entrant& winner : winners) {
      if (std::optional<Choice> choice = start(winner)) return choice;
    }
    return std::nullopt;
  }

  Choice choose_cpu() { return {cpu_.info(), trial_.on_cpu()}; }

  const std::vector<std::string>& objections() const { return objections_; }

 private:
  struct Entrant {
    std::unique_ptr<Device> device;
    KnownGpu gpu;
    DeviceTrial::Result result;
  };

  // Made on demand, since it reads all of the weights.
  const Verdicts& verdicts() {
    if (!verdicts_) verdicts_.emplace(cpu_, graph_, options_);
    return *verdicts_;
  }

  bool all_have_lost(const std::vector<KnownGpu>& gpus) {
    return std::all_of(gpus.begin(), gpus.end(), [this](const KnownGpu& gpu) {
      const std::optional<Verdict> verdict = verdicts().recall(gpu.cache_key);
      return verdict && !accepts(gpu, *verdict);
    });
  }

  Entrant judge(std::unique_ptr<Device> device) {
    const KnownGpu gpu = describe_gpu(*device);
    if (const auto verdict = verdicts().recall(gpu.cache_key))
      return {std::move(device), gpu, {*verdict, std::nullopt}};
    inform(options_.log, concat("Trying ", title(gpu), " against the CPU on this model"));
    DeviceTrial::Result result = trial_.run(*device);
    verdicts().store(gpu.cache_key, result.verdict);
    return {std::move(device), gpu, std::move(result)};
  }

  // Notes the objection, if there is one.
  bool accepts(const KnownGpu& gpu, const Verdict& verdict) {
    if (!verdict.fault.empty()) {
      const bool names_the_gpu = verdict.fault.rfind(title(gpu), 0) == 0;
      objections_.push_back(names_the_gpu ? verdict.fault : concat(title(gpu), " is not trusted: ", verdict.fault));
      return false;
    }
    if (options_.precision == Precision::fp16 || verdict.gpu_ms * kClearSpeedUp < verdict.cpu_ms) return true;
    const char* relation = verdict.gpu_ms > verdict.cpu_ms ? " is slower: it " : " is not clearly faster: it ";
    objections_.push_back(concat(title(gpu), relation, times_of(verdict)));
    return false;
  }

  std::optional<Choice> start(Entrant& winner) {
    std::optional<CompiledModel>& compiled = winner.result.compiled;
    try {
      if (!compiled) compiled = compile_model(*winner.device, graph_, options_);
    } catch (const Error& error) {
      const Verdict failed{error.what()};
      verdicts().store(winner.gpu.cache_key, failed);
      accepts(winner.gpu, failed);
      return std::nullopt;
    }
    inform(options_.log,
           concat("Running on ", title(winner.gpu), ": it agrees with the CPU and ", times_of(winner.result.verdict)));
    Choice choice = announced(*winner.device, std::move(*compiled), options_.log);
    choice.remember_fault = [verdicts = verdicts(), key = winner.gpu.cache_key](const Error& error) {
      verdicts.store(key, {error.what()});
    };
    choice.graph_fingerprint = verdicts().graph_fingerprint();
    return choice;
  }

  const Device& cpu_;
  const Graph& graph_;
  const ModelOptions& options_;
  DeviceTrial trial_;
  std::optional<Verdicts> verdicts_;
  std::vector<std::string> objections_;
};

}  // namespace

Choice choose_named(const DeviceOpener& open, const Device& cpu, const Graph& graph, const ModelOptions& options) {
  try {
    const std::unique_ptr<Device> device = open(options.precision, options.kernels);
    return announced(*device, compile_model(*device, graph, options), options.log);
  } catch (const Error& without_fp32) {
    if (options.precision != Precision::automatic || !wants_own_kernels(options)) throw;
    const std::unique_ptr<Device> device = open_without_library(open);
    if (!device) throw;
    return announced(*device, compile_without_library(*device, cpu, graph, options, without_fp32), options.log);
  }
}

Choice choose_by_trial(const Device& cpu, const GpuFinder& finder, const Graph& graph, const ModelOptions& options,
                       const Gauges& gauges, const std::string& without_cuda) {
  compile_options(options, Precision::fp32);  // A wrong option must not pass for a GPU's fault.
  Chooser chooser(cpu, graph, options, gauges);
  if (std::optional<Choice> choice = chooser.choose_gpu(finder)) return std::move(*choice);
  std::string reasons = without_cuda;
  for (const std::string& objection : chooser.objections()) reasons += (reasons.empty() ? "" : ". ") + objection;
  if (options.precision == Precision::fp16) {
    if (chooser.objections().empty() && !without_cuda.empty()) throw Error(without_cuda, kCpuLacksFp16);
    throw Error("FP16 needs a GPU, but " + (reasons.empty() ? "the device is cpu" : "none can be used: " + reasons),
                "use the precision half, auto or fp32");
  }
  if (!reasons.empty()) inform(options.log, "Running on the CPU: " + reasons);
  return chooser.choose_cpu();
}

Choice choose_device(const Graph& graph, const ModelOptions& options) {
  if (options.device != "auto") return compile_on(options.device, graph, options);
  std::string without_cuda;
  if (cuda::switches().gpu) {
    try {
      return compile_on("cuda", graph, options);
    } catch (const Error& error) {
      without_cuda = reason_against_cuda(error);
    }
  }
  return choose_by_trial(*cpu::open_device(), OpenclFinder(), graph, options, real_gauges(), without_cuda);
}

}  // namespace detector
