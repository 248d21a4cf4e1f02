#include "engine/trial.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <thread>
#include <utility>

#include "backends/reference/cases.h"
#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "engine/devices.h"
#include "engine/synthetic_image.h"
#include "graph/resize.h"
#include "runtime/compare.h"

namespace detector {
namespace {

// Wide enough that neither an idle GPU's low clock nor FP16 could make up for it.
constexpr double kHopelessSlowdown = 5;

// Three of Darknet's bottleneck blocks: 1.3 GFLOP, with only two shapes to tune.
Graph sample_network() {
  Random random(1);
  const Conv narrow = reference::seeded_conv(random, 256, 128, Window{}, 1, Activation::leaky);
  const Conv widen = reference::seeded_conv(random, 128, 256, square_window(3, 1, 1), 1, Activation::leaky);
  Graph graph({256, 26, 26});
  for (int layer = 0; layer < 6; ++layer) graph.add(layer % 2 == 0 ? narrow : widen, {graph.last()}, layer);
  graph.outputs = {graph.last()};
  return graph;
}

std::string disagreement(const Response& gpu, const Response& cpu, Precision precision) {
  if (cpu.non_finite_layer) return "it cannot be checked, since the network gives NaN or infinity on the CPU";
  if (gpu.non_finite_layer) return concat("it gives NaN or infinity in layer ", *gpu.non_finite_layer);
  const double error = relative_error(gpu.tensors.at(0), cpu.tensors.at(0));
  const double limit = network_tolerance(precision);
  if (error <= limit) return "";
  return concat("its results differ from the CPU's by ", fixed(100 * error, 2), "% (limit ", 100 * limit, "%)");
}

}  // namespace

Gauges real_gauges() {
  const auto busy = [] {
    double load = 0;  // Of the last minute, and of the whole machine even in a container.
    return getloadavg(&load, 1) == 1 && 2 * load > std::thread::hardware_concurrency();
  };
  return {[watch = Stopwatch()] { return watch.ms(); }, busy};
}

DeviceTrial::DeviceTrial(const Device& cpu, const Graph& graph, const ModelOptions& options, const Gauges& gauges)
    : cpu_(cpu), graph_(graph), options_(options), gauges_(gauges) {}

const CompiledModel& DeviceTrial::on_cpu() {
  if (!on_cpu_) on_cpu_ = compile_for_cpu(cpu_, graph_, options_);
  return *on_cpu_;
}

// The fastest pass counts, since other work on the machine only ever adds time. The devices do not take turns: they
// share a power budget, and each needs a run of passes to reach its clock.
DeviceTrial::Lap DeviceTrial::run_lap(const Plan& plan, const Graph& graph) const {
  constexpr int kLeastPasses = 2;
  constexpr int kMostPasses = 16;
  constexpr double kEnoughMs = 1000;
  constexpr int kPictureSide = 300;
  // From pixels where the network takes them, since resizing is part of what a frame costs on each device.
  const Shape& input = graph.input_shape();
  const bool pixels = input.c <= kMaxPictureChannels;
  const Image image = pixels ? photograph_like_image(kPictureSide, kPictureSide, 1) : Image{};
  const Tensor tensor = pixels ? Tensor{} : photograph_like_tensor(input, 1);
  const ImageView frame = image.view();
  const Request request{1, pixels ? &frame : nullptr, pixels ? nullptr : tensor.values.data(), {}, std::nullopt};
  const std::unique_ptr<Executor> executor = plan.open(1);
  Lap lap{{}, std::numeric_limits<double>::max(), gauges_.busy()};
  const double first_start = gauges_.now_ms();
  for (int pass = 0; pass < kLeastPasses || (pass < kMostPasses && gauges_.now_ms() - first_start < kEnoughMs);
       ++pass) {
    const double start = gauges_.now_ms();
    executor->submit(request);
    executor->wait(lap.response);
    lap.ms = std::min(lap.ms, gauges_.now_ms() - start);
  }
  return lap;
}

DeviceTrial::Result DeviceTrial::run_model(const Device& gpu, const Lap& on_cpu) const {
  CompiledModel compiled = compile_model(gpu, graph_, options_);
  const Lap on_gpu = run_lap(*compiled.plan, graph_);
  Verdict verdict{disagreement(on_gpu.response, on_cpu.response, compiled.precision), on_gpu.ms, on_cpu.ms};
  verdict.provisional = on_cpu.busy && on_gpu.ms < on_cpu.ms;
  return {verdict, std::move(compiled)};
}

DeviceTrial::Result DeviceTrial::run(const Device& gpu) {
  if (!cpu_lap_) {
    Lap lap = run_lap(*on_cpu().plan, graph_);
    // The GPU races the CPU's `half`, but only FP32 can judge its results.
    if (on_cpu().precision != Precision::fp32) {
      lap.response = run_lap(*cpu_.compile(graph_, compile_options(options_, Precision::fp32)), graph_).response;
    }
    cpu_lap_ = std::move(lap);
  }

  // Tuning a large model on a hopeless device would take minutes. FP16 by name runs on a GPU however slow.
  const Graph sample = sample_network();
  const bool sampled = options_.precision != Precision::fp16 && graph_.flop() > 2 * sample.flop();
  CompileOptions sample_options = compile_options(options_, Precision::fp32);
  sample_options.log = nullptr;
  const double cpu_ms = sampled ? run_lap(*cpu_.compile(sample, sample_options), sample).ms : 0;
  try {
    const double gpu_ms = sampled ? run_lap(*gpu.compile(sample, sample_options), sample).ms : 0;
    if (gpu_ms > kHopelessSlowdown * cpu_ms) return {{"", gpu_ms, cpu_ms, true}, std::nullopt};
    return run_model(gpu, *cpu_lap_);
  } catch (const Error& error) {
    return {{error.what()}, std::nullopt};
  }
}

}  // namespace detector
