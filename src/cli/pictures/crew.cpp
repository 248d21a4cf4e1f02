#include "cli/pictures/crew.h"

#include <algorithm>

#include "base/thread_team.h"
#include "cli/setup.h"
#include "detector/context.h"

namespace detector::cli {
namespace {

constexpr int kMostWorkers = 16;          // Each has its own tensors.
constexpr std::size_t kPicturesEach = 4;  // With fewer, the workers that finish early idle for much of the run.
constexpr int kGpuBatch = 4;
constexpr std::size_t kPicturesForBatches = 64;  // Below this, preparing a batch's kernels takes more than it saves.

int at_most(int count, std::size_t pictures) { return static_cast<int>(std::clamp<std::size_t>(pictures, 1, count)); }

}  // namespace

int total_threads(int asked) { return asked > 0 ? std::min(asked, usable_cores()) : default_threads(); }

// Threads gain most on pictures of their own, where they never wait for each other.
int cpu_workers(int asked, int threads, std::size_t pictures) {
  if (asked > 0) return at_most(asked, pictures);
  int workers = at_most(std::min(threads, kMostWorkers), pictures / kPicturesEach);
  while (threads % workers != 0) --workers;
  return workers;
}

Model load_for_crew(const Arguments& arguments, std::size_t pictures) {
  const int threads = total_threads(arguments.model.threads);
  const int workers = cpu_workers(arguments.workers, threads, pictures);
  if (workers == 1) return load_detector(arguments);
  Arguments shared = arguments;
  shared.model.threads = std::max(1, threads / workers);
  const auto on_opencl = [](const Model& model) { return model.info().device.id.rfind("opencl", 0) == 0; };
  if (Model model = load_detector(shared); arguments.model.device != "auto" || !on_opencl(model)) return model;
  // `auto` takes an OpenCL GPU that is faster than the CPU, and this one has only beaten one worker's share of that.
  if (Model model = load_detector(arguments); on_opencl(model)) return model;
  shared.model.device = "cpu";
  return load_detector(shared);
}

Crew crew_for(const ModelInfo& model, int asked_workers, int threads, std::size_t pictures, bool tiled) {
  Crew crew;
  crew.asked_for = asked_workers > 0;
  if (model.threads > 0) {
    crew.workers = cpu_workers(asked_workers, threads, pictures);
    crew.helpers = crew.workers;
    return crew;
  }
  crew.workers = at_most(std::max(asked_workers, 1), pictures);
  crew.batch = pictures >= kPicturesForBatches || (tiled && pictures >= kPicturesEach) ? kGpuBatch : 1;
  crew.in_flight = Context::kMaxInFlight;
  crew.helpers = at_most(threads, pictures);
  return crew;
}

}  // namespace detector::cli
