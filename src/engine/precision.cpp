#include "engine/precision.h"

#include <optional>
#include <sstream>

#include "base/clock.h"
#include "base/disk_cache.h"
#include "base/error.h"
#include "base/text.h"
#include "build_config.h"
#include "engine/devices.h"
#include "engine/synthetic_image.h"
#include "graph/fingerprint.h"
#include "runtime/compare.h"

namespace detector {
namespace {

constexpr const char* kCacheKind = "precision-1";
constexpr const char* kFirstLoad = "First load of this model on this GPU: tuning, and checking FP16 against FP32";

// For all the plans of one load. Of the 30 s that a first load may take, it leaves 10 for the weights, the libraries
// and the self-check. FP32 gets the smaller share, as it has fewer candidates and mostly stands by.
constexpr double kTuningMs = 20'000;
constexpr double kFp32TuningMs = 6'000;

// What was measured. The decision is made from it afresh at each load.
struct Trial {
  bool finite = true;
  double error = 0;
  double speed_up = 0;
};

std::optional<Trial> cached_trial(const std::string& key) {
  std::istringstream text(read_cache(kCacheKind, key).value_or(""));
  text.imbue(std::locale::classic());
  Trial trial;
  if (text >> trial.finite >> trial.error >> trial.speed_up) return trial;
  return std::nullopt;
}

Trial run_trial(const Plan& fp16, const Plan& fp32, const Shape& input) {
  const Tensor picture = photograph_like_tensor(input, 1);
  const std::unique_ptr<Executor> half = fp16.open(1);
  const std::unique_ptr<Executor> full = fp32.open(1);
  const auto run = [&](Executor& executor) { return run_tensors(executor, picture.values.data(), 1); };
  const Response actual = run(*half);
  const Response expected = run(*full);
  if (actual.non_finite_layer || expected.non_finite_layer) return {false};
  const double error = relative_error(actual.tensors[0], expected.tensors[0]);

  // In turns, so that a clock that is still ramping up favours neither. A slow network needs few rounds.
  constexpr std::size_t kMostRounds = 15;
  constexpr double kEnoughMs = 500;
  std::vector<double> ratios;
  for (const Stopwatch watch; ratios.empty() || (ratios.size() < kMostRounds && watch.ms() < kEnoughMs);) {
    const double half_ms = run(*half).times.network_ms;
    ratios.push_back(half_ms > 0 ? run(*full).times.network_ms / half_ms : 1);
  }
  return {true, std::min(error, 1e9), median(ratios)};
}

Trial run_and_cache_trial(const std::string& key, const Plan& fp16, const Plan& fp32, const Shape& input) {
  const Trial trial = run_trial(fp16, fp32, input);
  // Otherwise the next load runs other kernels, and has to check them afresh.
  if (fp16.fully_tuned() && fp32.fully_tuned()) {
    write_cache(kCacheKind, key, concat(trial.finite, " ", trial.error, " ", trial.speed_up));
  }
  return trial;
}

// Empty if FP16 gave the results of FP32.
std::string disagreement(const Trial& trial) {
  const double limit = network_tolerance(Precision::fp16);
  if (!trial.finite) return "FP16 overflows in this network";
  if (trial.error <= limit) return "";
  return concat("FP16 differs from it by ", fixed(100 * trial.error, 1), "% (limit ", fixed(100 * limit, 0), "%)");
}

// Empty if FP16 passed.
std::string objection(const Trial& trial) {
  if (std::string wrong = disagreement(trial); !wrong.empty() || trial.speed_up > 1) return wrong;
  return concat("FP16 is not faster here (", fixed(trial.speed_up, 2), "× FP32)");
}

std::string describe_fp16(const Plan& plan, const ModelOptions& options) {
  const TensorCoreUse use = plan.tensor_core_use();
  if (use.convolutions == 0) return "FP16";  // Back ends without tensor cores count nothing.
  return concat("FP16, ", use.on_tensor_cores, " of ", use.convolutions, " convolutions on tensor cores",
                wants_own_kernels(options) ? concat(", ", use.own, " in our own kernels") : "");
}

std::shared_ptr<const Plan> compile(const Device& device, const Graph& graph, const ModelOptions& options,
                                    Precision precision, double tuning_ms) {
  CompileOptions chosen = compile_options(options, precision);
  chosen.tuning_ms = tuning_ms;
  return device.compile(graph, chosen);
}

std::string trial_key(const std::string& devices, const Graph& graph, const ModelOptions& options) {
  return concat(DETECTOR_VERSION, "|", devices, "|", options.workspace_mb, "|",
                static_cast<int>(resolve(options.kernels)), "|", fingerprint(graph));
}

CompiledModel choose_precision(const Device& device, const Graph& graph, const ModelOptions& options) {
  const std::string key = trial_key(device.cache_key(), graph, options);
  std::optional<Trial> trial = cached_trial(key);
  if (!trial) inform(options.log, kFirstLoad);
  const std::shared_ptr<const Plan> fp32 = compile(device, graph, options, Precision::fp32, kFp32TuningMs);
  const auto stay_with_fp32 = [&](const std::string& reason) {
    return CompiledModel{Precision::fp32, "FP32, because " + reason, fp32, nullptr};
  };
  if (trial && !objection(*trial).empty()) return stay_with_fp32(objection(*trial));

  std::shared_ptr<const Plan> fp16;
  try {
    fp16 = compile(device, graph, options, Precision::fp16, kTuningMs - kFp32TuningMs);
    if (!trial) trial = run_and_cache_trial(key, *fp16, *fp32, graph.input_shape());
  } catch (const Error& error) {
    return stay_with_fp32(concat("FP16 failed (", error.what(), ")"));
  }
  if (!objection(*trial).empty()) return stay_with_fp32(objection(*trial));
  const std::string report = concat(describe_fp16(*fp16, options), ", ", fixed(trial->speed_up, 1), "× FP32");
  return {Precision::fp16, report, fp16, fp32};
}

}  // namespace

CompiledModel compile_model(const Device& device, const Graph& graph, const ModelOptions& options) {
  const bool tries_fp16 = device.prefers_fp16() || (wants_own_kernels(options) && is_cuda(device.info()));
  if (options.precision == Precision::automatic && tries_fp16) return choose_precision(device, graph, options);
  const Precision precision = is_16_bit(options.precision) ? device.half_precision() : Precision::fp32;
  const std::shared_ptr<const Plan> plan = compile(device, graph, options, precision, kTuningMs);
  if (precision == Precision::half) return {precision, "half, " + plan->describe_half(), plan, nullptr};
  return {precision, precision == Precision::fp16 ? describe_fp16(*plan, options) : "FP32", plan, nullptr};
}

CompiledModel compile_for_cpu(const Device& cpu, const Graph& graph, ModelOptions options) {
  if (options.precision != Precision::half) options.precision = Precision::fp32;
  return compile_model(cpu, graph, options);
}

CompiledModel compile_without_library(const Device& gpu, const Device& cpu, const Graph& graph, ModelOptions options,
                                      const Error& without_fp32) {
  options.kernels = KernelChoice::own;
  const std::string key = trial_key(concat(gpu.cache_key(), "|", cpu.cache_key()), graph, options);
  std::optional<Trial> trial = cached_trial(key);
  if (!trial) inform(options.log, kFirstLoad);
  const std::shared_ptr<const Plan> fp16 = compile(gpu, graph, options, Precision::fp16, kTuningMs);
  const std::shared_ptr<const Plan> fp32 = cpu.compile(graph, compile_options(options, Precision::fp32));
  if (!trial) trial = run_and_cache_trial(key, *fp16, *fp32, graph.input_shape());
  const std::string lack = concat("the GPU cannot run FP32 (", without_fp32.what(), ")");
  if (const std::string wrong = disagreement(*trial); !wrong.empty())
    throw Error(concat(lack, ", and ", wrong), "use the device cpu until the GPU can");
  warn(options.log, {}, lack + ", so it runs only our own kernels, and the CPU checks FP16 and redoes overflows", "");
  return {Precision::fp16, describe_fp16(*fp16, options) + ", checked against the CPU", fp16, fp32};
}

}  // namespace detector
