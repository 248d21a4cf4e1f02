#include "backends/opencl/tuning.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <optional>

#include "backends/opencl/lowering.h"
#include "backends/opencl/queue.h"
#include "base/disk_cache.h"
#include "base/error.h"
#include "base/text.h"

namespace detector::opencl {
namespace {

constexpr const char* kCacheKind = "opencl-tuning-1";
// Long enough to fill a GPU and to dwarf the cost of a launch.
constexpr double kTrialMs = 2;
constexpr int kMostRounds = 8;
constexpr std::chrono::hours kLifetime(30 * 24);  // A machine that was busy throughout must not mislead for ever.

// Other work on the machine only ever adds time, and seldom the same twice.
class BestTime {
 public:
  void add(double ms) {
    second_ = std::min(second_, std::max(best_, ms));
    best_ = std::min(best_, ms);
  }

  double ms() const { return best_; }
  bool confirmed() const { return second_ < 1.2 * best_; }

 private:
  double best_ = std::numeric_limits<double>::infinity();
  double second_ = best_;
};

// The first work-items of a convolution, on tensors of zeros that have only the rows which those reach.
struct Trial {
  Trial(const Step& whole, std::size_t most_items) : step(whole), items(most_items) {
    Arguments& a = step.arguments;
    const std::size_t run_items = std::size_t{1} * kRun * a.blocks;
    const std::size_t pixels = round_up(items, run_items) / run_items * kRun * kItemPixels;
    a.out.h = static_cast<int>(std::min<std::size_t>(a.out.h, round_up(pixels, a.out.w) / a.out.w));
    a.in.h = std::min(a.in.h, (a.out.h - 1) * a.y.stride + (a.y.size - 1) * a.y.dilation + 1);
    a.in.stride = a.in.offset = padded(a.in.c);
    a.out.stride = padded(a.out.c);
    a.out.offset = 0;
    a.other = {};
  }

  static std::size_t values(const View& view) { return view.offset + std::size_t{1} * view.h * view.w * view.stride; }
  std::size_t bytes(const Program& program) const {
    return (values(step.arguments.in) + values(step.arguments.out)) * program.value_bytes();
  }

  Step step;
  std::size_t items;
};

class Bench {
 public:
  Bench(const Session& session, const Program& program, const Trial& trial, cl_mem weights, Progress& progress)
      : trial_(trial),
        in_(zeros(session, Trial::values(trial.step.arguments.in) * program.value_bytes())),
        out_(zeros(session, Trial::values(trial.step.arguments.out) * program.value_bytes())),
        weights_(weights),
        queue_(session, program, progress) {}

  static Buffer zeros(const Session& session, std::size_t bytes) {
    return session.allocate(CL_MEM_READ_WRITE, bytes, Bytes(bytes).data());
  }

  double ms_per_item(Kernel kernel, std::size_t most_items) {
    trial_.step.kernel = kernel;
    const std::size_t items = std::min(most_items, trial_.step.items(1));
    queue_.launch_items(trial_.step, {out_.get(), in_.get(), nullptr, weights_}, 1, 0, items);
    return queue_.finish_timed() / static_cast<double>(items);
  }

 private:
  Trial trial_;
  Buffer in_, out_;
  cl_mem weights_;
  Queue queue_;
};

// A 3x3 convolution of 64 channels, in launches that grow, since nothing is known of the device yet.
double time_device(const Session& session, const Program& program, Progress& progress) {
  constexpr int kChannels = 64;
  constexpr int kSide = 128;
  Step step;
  Arguments& a = step.arguments;
  a.in = a.out = {0, 0, kChannels, kSide, kSide};
  a.y = a.x = {3, 1, 1, 1};
  a.blocks = kChannels / kBlock;
  a.span = a.group_filters = a.group_channels = kChannels;
  step.activity = "timing a convolution";
  progress.note(step.activity);
  const Buffer weights = Bench::zeros(session, sizeof(float) * kChannels * (1 + 9 * kChannels));
  double best = std::numeric_limits<double>::infinity();
  for (std::size_t items = kGroupItems; items <= step.items(1); items *= 4) {
    const Trial trial(step, items);
    if (items > kGroupItems && trial.bytes(program) > session.allocation_limit()) break;
    Bench bench(session, program, trial, weights.get(), progress);
    BestTime time;
    for (int round = 0; round < kMostRounds && !time.confirmed(); ++round) {
      time.add(bench.ms_per_item(Kernel::convolve_direct, items));
    }
    best = std::min(best, time.ms());
    // One work-group can take that long on a GPU that would run a hundred in the same time.
    const bool fills_device = items / kGroupItems >= static_cast<std::size_t>(session.hardware.compute_units);
    if (fills_device && best * static_cast<double>(items) > kTrialMs) break;
  }
  return 2.0 * 9 * kChannels * kItemPixels * kBlock / best;
}

// In turns, so that a clock that is still ramping up favours neither.
Kernel race(Bench& bench, const Step& whole, std::size_t items) {
  const auto whole_ms = [&](Kernel kernel) {
    Step step = whole;
    step.kernel = kernel;
    return bench.ms_per_item(kernel, items) * static_cast<double>(step.items(1));
  };
  BestTime direct;
  BestTime tiled;
  for (int round = 0; round < kMostRounds && !(direct.confirmed() && tiled.confirmed()); ++round) {
    direct.add(whole_ms(Kernel::convolve_direct));
    tiled.add(whole_ms(Kernel::convolve_tiled));
  }
  return tiled.ms() < direct.ms() ? Kernel::convolve_tiled : Kernel::convolve_direct;
}

std::string shape_key(const Arguments& a) {
  std::string key = concat(a.in.c, "x", a.in.h, "x", a.in.w, " ", a.out.c);
  for (const Axis& axis : {a.y, a.x})
    key += concat(" ", axis.size, "/", axis.stride, "/", axis.before, "/", axis.dilation);
  return key;
}

}  // namespace

void Tuner::announce() {
  if (!announced_) inform(options_.log, concat("Tuning the convolutions on ", session_.health->device()));
  announced_ = true;
}

void Tuner::measure_speed() {
  if (program_.flop_per_ms > 0) return;
  const std::string key = program_.cache_key + "|flop per ms";
  std::istringstream stored(read_cache(kCacheKind, key, kLifetime).value_or(""));
  stored.imbue(std::locale::classic());
  double speed = 0;
  if (!(stored >> speed) || speed <= 0) {
    announce();
    speed = watchdog_.compute([&session = session_, &program = program_](Progress& progress) {
      return time_device(session, program, progress);
    });
    write_cache(kCacheKind, key, concat(speed));
  }
  program_.flop_per_ms = speed;
}

Kernel Tuner::choose(const Step& step, cl_mem weights) {
  const Arguments& a = step.arguments;
  // The blocks of a work-group share their patches, so they must read the same channels.
  if (!program_.has(Kernel::convolve_tiled) || a.span != padded(a.in.c)) return Kernel::convolve_direct;

  const double wanted =
      std::max(kTrialMs * program_.flop_per_ms / step.item_flop, 1.0 * kGroupItems * session_.hardware.compute_units);
  Trial trial(step, round_up(static_cast<std::size_t>(wanted), kGroupItems));
  const std::size_t budget = std::min(options_.workspace_bytes, session_.allocation_limit());
  while (trial.bytes(program_) > budget) {
    if (trial.items == kGroupItems) return Kernel::convolve_direct;
    trial = Trial(step, round_up(trial.items / 2, kGroupItems));
  }

  const std::string key = concat(program_.cache_key, "|", shape_key(a));
  if (const auto known = session_.tuned.find(key); known != session_.tuned.end()) return known->second;
  const std::optional<std::string> stored = read_cache(kCacheKind, key, kLifetime);
  for (const Kernel kernel : {Kernel::convolve_direct, Kernel::convolve_tiled}) {
    if (stored == name_of(kernel)) return session_.tuned[key] = kernel;
  }
  announce();
  trial.step.activity = "tuning " + describe_layer(a.layer);
  const Kernel kernel =
      watchdog_.compute([&session = session_, &program = program_, step, trial, weights](Progress& progress) {
        progress.note(trial.step.activity);
        Bench bench(session, program, trial, weights, progress);
        return race(bench, step, trial.items);
      });
  write_cache(kCacheKind, key, name_of(kernel));
  return session_.tuned[key] = kernel;
}

}  // namespace detector::opencl
