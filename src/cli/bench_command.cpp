// detector bench: the network's speed, without pictures or boxes.
#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/setup.h"
#include "engine/benchmark.h"
#include "io/escape.h"

namespace detector::cli {
namespace {

struct Measurement {
  double load_ms = 0;
  double peak_rss_mb = 0;
  std::vector<Timing> timings;
};

double gflops(double flop, double ms) { return ms > 0 ? flop / ms / 1e6 : 0; }

std::string floor_share(double floor_ms, double ms) {
  return floor_ms > 0 && ms > 0 ? fixed(100 * floor_ms / ms, 0) + "%" : "-";
}

Timing time_batch(const Model& model, int batch, const Arguments& arguments) {
  const std::string what = concat("Batch ", batch, simulated_note(model.info().device));
  ProgressBar bar;
  const auto show = [&](std::size_t done) { bar({what, done, static_cast<std::size_t>(arguments.runs)}); };
  return time_network(model, {batch, arguments.runs, arguments.layers, show});
}

std::string steps_table(const Timing& timing, const char* note) {
  double total_ms = 0;
  double total_floor_ms = 0;
  int operation_width = 9;
  for (const StepProfile& step : timing.steps) {
    total_ms += step.ms;
    total_floor_ms += timing.floor_ms(step);
    operation_width = std::max(operation_width, static_cast<int>(step.operation.size()));
  }
  std::string text =
      format("\nSteps at batch %d%s\n%5s  %-*s %14s %9s %6s %9s %6s %10s  %s\n", timing.batch, note, "layer",
             operation_width, "operation", "output", "ms", "share", "GFLOP/s", "floor", "workspace", "kernel");
  for (const StepProfile& step : timing.steps) {
    const std::string workspace =
        step.workspace_bytes == 0 ? "-" : describe_bytes(static_cast<double>(step.workspace_bytes));
    text += format("%5s  %-*s %14s %9.3f %5.1f%% %9s %6s %10s  %s\n",
                   step.layer < 0 ? "input" : concat(step.layer).c_str(), operation_width, step.operation.c_str(),
                   concat(step.output.c, "x", step.output.h, "x", step.output.w).c_str(), step.ms,
                   total_ms > 0 ? 100 * step.ms / total_ms : 0,
                   step.flop > 0 ? fixed(gflops(step.flop, step.ms), 1).c_str() : "-",
                   floor_share(timing.floor_ms(step), step.ms).c_str(), workspace.c_str(), step.kernel.c_str());
  }
  return text + format("%5s  %-*s %14s %9.3f %23s\n", "all", operation_width, "", "", total_ms,
                       floor_share(total_floor_ms, total_ms).c_str());
}

std::string as_text(const Measurement& measured, const ModelInfo& info, const Arguments& arguments) {
  const char* note = simulated_note(info.device);
  std::string text =
      format("%s: %dx%dx%d, %d layers, %.3f GFLOP\n%s (%s), %s", printable(arguments.files.cfg).c_str(), info.input.w,
             info.input.h, info.input.c, info.layers, info.flop / 1e9, info.device.id.c_str(), info.device.name.c_str(),
             info.precision == Precision::half ? info.precision_report.c_str() : precision_name(info.precision));
  if (info.threads > 0) text += concat(", ", info.threads, info.threads == 1 ? " thread" : " threads");
  text += format("\nLoaded in %.1f ms%s; peak memory %.1f MB\n", measured.load_ms, note, measured.peak_rss_mb);
  for (const Timing& timing : measured.timings) text += timing.steps.empty() ? "" : steps_table(timing, note);
  text += format("\nMedian of %d passes after warm-up%s\n%5s %11s %11s %11s %11s %10s %9s\n", arguments.runs, note,
                 "batch", "forward ms", "fastest", "slowest", "network ms", "images/s", "GFLOP/s");
  for (const Timing& timing : measured.timings) {
    text += format("%5d %11.3f %11.3f %11.3f %11.3f %10.1f %9.1f\n", timing.batch, timing.forward_ms, timing.fastest_ms,
                   timing.slowest_ms, timing.network_ms, timing.images_per_second(),
                   gflops(info.flop * timing.batch, timing.forward_ms));
  }
  return text + io::half_hint(info, arguments.model.precision);
}

std::string json_members(const Timing& timing, bool with_steps) {
  std::string text =
      format(R"("batch": %d, "forward_ms": %.4f, "fastest_ms": %.4f, "slowest_ms": %.4f, "network_ms": %.4f, )"
             R"("images_per_second": %.3f)",
             timing.batch, timing.forward_ms, timing.fastest_ms, timing.slowest_ms, timing.network_ms,
             timing.images_per_second());
  if (!with_steps) return text;
  text += R"(, "layers": [)";
  for (const StepProfile& step : timing.steps) {
    text += format(R"(%s{"layer": %d, "operation": %s, "kernel": %s, "output": [%d, %d, %d], "ms": %.4f, )"
                   R"("gflops": %.2f, "floor_ms": %.4f, "workspace_bytes": %zu})",
                   &step == timing.steps.data() ? "" : ", ", step.layer, io::json_string(step.operation).c_str(),
                   io::json_string(step.kernel).c_str(), step.output.c, step.output.h, step.output.w, step.ms,
                   gflops(step.flop, step.ms), timing.floor_ms(step), step.workspace_bytes);
  }
  return text + "]";
}

std::string as_json(const Measurement& measured, const ModelInfo& info, const Arguments& arguments) {
  std::string text = format(
      R"({"cfg": %s, "width": %d, "height": %d, "gflop": %.4f, "device": %s, "device_name": %s, "simulated": %s, )"
      R"("precision": "%s", "precision_report": %s, "threads": %d, "load_ms": %.2f, "peak_rss_mb": %.1f, "runs": %d, )",
      io::json_string(arguments.files.cfg).c_str(), info.input.w, info.input.h, info.flop / 1e9,
      io::json_string(info.device.id).c_str(), io::json_string(info.device.name).c_str(),
      info.device.simulated ? "true" : "false", precision_name(info.precision),
      io::json_string(info.precision_report).c_str(), info.threads, measured.load_ms, measured.peak_rss_mb,
      arguments.runs);
  text += json_members(measured.timings.front(), arguments.layers);
  if (measured.timings.size() > 1) {
    text += R"(, "batches": [)";
    for (const Timing& timing : measured.timings) {
      text += (&timing == measured.timings.data() ? "{" : ", {") + json_members(timing, arguments.layers) + "}";
    }
    text += "]";
  }
  return text + "}\n";
}

}  // namespace

int run_bench(const Arguments& arguments) {
  Measurement measured;
  const Stopwatch loading;
  const Model model(arguments.files, arguments.model);
  measured.load_ms = loading.ms();
  for (const int batch : arguments.batches.empty() ? std::vector<int>{1} : arguments.batches) {
    measured.timings.push_back(time_batch(model, batch, arguments));
  }
  measured.load_ms += measured.timings.front().open_ms;
  measured.peak_rss_mb = static_cast<double>(peak_resident_bytes()) / (1 << 20);
  print(arguments.json ? as_json(measured, model.info(), arguments) : as_text(measured, model.info(), arguments));
  return kExitDone;
}

}  // namespace detector::cli
