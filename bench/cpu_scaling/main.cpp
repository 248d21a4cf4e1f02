// Checks that the CPU's speed holds at other input sizes, with many contexts and with too many threads, and that
// yolov3 stays small. What is compared is timed in turns, and the best turn counts, so that a busy machine does least
// harm.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <fstream>
#include <functional>
#include <limits>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "backends/cpu/isa.h"
#include "backends/cpu/lowering.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "base/thread_team.h"
#include "darknet/network.h"
#include "detector/detector.h"
#include "passes/optimize.h"

namespace detector {
namespace {

constexpr double kMegabyte = 1 << 20;

double resident_bytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

struct Setup {
  std::string model;
  int width = 416;
  int height = 416;
  int threads = 0;
  int contexts = 1;
  Precision precision = Precision::fp32;
};

/// Contexts of one model, each with a caller of its own.
class Load {
 public:
  Load(const std::string& folder, const Setup& setup)
      : model_({concat(folder, "/", setup.model, ".cfg"), concat(folder, "/", setup.model, ".weights")},
               options(setup)),
        input_(Random(1).uniform(model_.info().input.size(), 0, 1)) {
    open(setup.contexts);
  }

  void open(int contexts) {
    for (int i = 0; i < contexts; ++i) contexts_.emplace_back(model_);
  }

  /// Each context runs a frame, and then whichever is free takes the next, since the cores may differ in speed.
  double ms_per_frame(int frames) {
    const int total = std::max(frames, static_cast<int>(contexts_.size()));
    std::atomic<int> taken = static_cast<int>(contexts_.size());
    const auto run = [&](Context& context) {
      do {
        context.forward(input_.data());
      } while (taken++ < total);
    };
    const Stopwatch watch;
    std::vector<std::thread> callers;
    for (std::size_t i = 1; i < contexts_.size(); ++i) callers.emplace_back(run, std::ref(contexts_[i]));
    run(contexts_.front());
    for (std::thread& caller : callers) caller.join();
    return watch.ms() / total;
  }

 private:
  static ModelOptions options(const Setup& setup) {
    ModelOptions options;
    options.device = "cpu";
    options.precision = setup.precision;
    options.threads = setup.threads;
    options.width = setup.width;
    options.height = setup.height;
    return options;
  }

  Model model_;
  std::vector<float> input_;
  std::vector<Context> contexts_;
};

class Checks {
 public:
  explicit Checks(std::string folder) : folder_(std::move(folder)) {}

  /// First of all, as the peak never falls. So `half`, which takes less, comes before FP32.
  void memory() {
    for (const Precision precision : {Precision::half, Precision::fp32}) {
      Load(folder_, {"yolov3", 416, 416, 0, 1, precision}).ms_per_frame(1);
      expect(precision == Precision::half ? "yolov3 in half: peak resident MB" : "yolov3 in FP32: peak resident MB",
             static_cast<double>(peak_resident_bytes()) / kMegabyte, 400);
    }
  }

  /// Against what the plan says that a context needs, and the tensors that it returns.
  void context_memory() {
    constexpr int kContexts = 32;
    const std::string stem = folder_ + "/yolov4-tiny";
    const Graph graph = optimize(darknet::load_network(stem + ".cfg", stem + ".weights", {}).graph);
    auto needed = static_cast<double>(
        cpu::lower(graph, cpu::isa_named(""), Precision::fp32, {1, cpu::read_caches()}).context_bytes());
    for (const Head& head : graph.heads) needed += static_cast<double>(graph.shape(head.input).size() * sizeof(float));
    Load load(folder_, {"yolov4-tiny", 416, 416, 1, 0});
    malloc_trim(0);  // Or the contexts would grow into memory that is resident already.
    const double before = resident_bytes();
    load.open(kContexts);
    load.ms_per_frame(kContexts);
    const double each = (resident_bytes() - before) / kContexts;
    std::printf("yolov4-tiny: each of %d contexts adds %.1f MB\n", kContexts, each / kMegabyte);
    expect("yolov4-tiny: a context's memory over its arena and results", each / needed, 1.1);
  }

  void sizes() {
    const std::vector<double> large = best_per_pixel({{"yolov4"}, {"yolov4", 608, 608}, {"yolov4", 640, 352}}, 1);
    expect("yolov4: cost of a pixel at 608x608 over 416x416", large[1] / large[0], 1.15);
    expect("yolov4: cost of a pixel at 640x352 over 416x416", large[2] / large[0], 1.15);
    const std::vector<double> tiny = best_per_pixel({{"yolov4-tiny"}, {"yolov4-tiny", 1312, 1312}}, 2);
    expect("yolov4-tiny: cost of a pixel at 1312x1312 over 416x416", tiny[1] / tiny[0], 1.25);
  }

  void contexts() {
    const int cores = usable_cores();
    const auto setup = [](int threads, int contexts) { return Setup{"yolov4-tiny", 416, 416, threads, contexts}; };
    const std::vector<double> cost =
        best_per_pixel({setup(cores, 1), setup(1, cores), setup(1, 16 * cores), setup(4 * cores, 1)}, 32 * cores);
    expect("yolov4-tiny: time with a context on each core over one on all", cost[1] / cost[0], 1);
    expect("yolov4-tiny: time with 16 contexts on each core over one on each", cost[2] / cost[1], 1 / 0.85);
    expect("yolov4-tiny: time with 4 threads asked for each core over one", cost[3] / cost[0], 1.3);
  }

  bool passed() const { return passed_; }

 private:
  std::vector<double> best_per_pixel(const std::vector<Setup>& setups, int frames) const {
    constexpr int kTurns = 6;
    std::vector<Load> loads;
    loads.reserve(setups.size());
    for (const Setup& setup : setups) loads.emplace_back(folder_, setup);
    std::vector<double> best(setups.size(), std::numeric_limits<double>::infinity());
    for (int turn = 0; turn < kTurns; ++turn) {
      for (std::size_t i = 0; i < setups.size(); ++i) {
        best[i] = std::min(best[i], loads[i].ms_per_frame(frames) / (setups[i].width * setups[i].height));
      }
    }
    return best;
  }

  void expect(const char* what, double value, double most) {
    std::printf("%-6s %s: %.2f, at most %.2f\n", value <= most ? "ok" : "FAILED", what, value, most);
    passed_ = passed_ && value <= most;
  }

  std::string folder_;
  bool passed_ = true;
};

}  // namespace
}  // namespace detector

int main(int count, char** words) {
  if (count != 2) {
    std::fputs("usage: cpu_scaling FOLDER, which holds the .cfg and .weights of yolov3, yolov4 and yolov4-tiny\n",
               stderr);
    return 2;
  }
  try {
    detector::Checks checks(words[1]);
    checks.memory();
    checks.context_memory();
    checks.sizes();
    checks.contexts();
    return checks.passed() ? 0 : 1;
  } catch (const detector::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
