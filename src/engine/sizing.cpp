#include "engine/sizing.h"

#include <algorithm>

#include "base/thread_team.h"
#include "engine/readers.h"

namespace detector {
namespace {

constexpr int kMostWorkers = 16;          // Each has its own tensors.
constexpr std::size_t kPicturesEach = 4;  // With fewer, the workers that finish early idle for much of the run.
constexpr int kGpuBatch = 4;
constexpr std::size_t kPicturesForBatches = 64;  // Below this, preparing a batch's kernels takes more than it saves.
constexpr int kLargestVideoBatch = 8;            // A larger one gains little, and each of its frames waits for all.

int at_most(int count, std::size_t pictures) { return static_cast<int>(std::clamp<std::size_t>(pictures, 1, count)); }

int asked_workers(const Workload& workload) {
  const int workers = std::max(workload.workers, 1);
  return workload.videos > 0 ? workers : at_most(workers, workload.pictures);
}

int gpu_batch(const Workload& workload, int workers) {
  if (workload.videos > 0) {
    return workload.tiled ? kGpuBatch : std::min((workload.videos - 1) / workers + 1, kLargestVideoBatch);
  }
  return workload.pictures >= (workload.tiled ? kPicturesEach : kPicturesForBatches) ? kGpuBatch : 1;
}

}  // namespace

int total_threads(int asked) { return asked > 0 ? std::min(asked, usable_cores()) : default_threads(); }

int cpu_workers(const Workload& workload, int threads) {
  if (workload.workers > 0) return asked_workers(workload);
  // When a video's decoder takes a core, the threads of one context all wait for the one that lost it, while a second
  // context goes on. That doubles each frame's time, so it is not for live sources.
  if (workload.videos > 0) return !workload.live && threads % 2 == 0 ? 2 : 1;
  // Threads gain most on pictures of their own, where they never wait for each other.
  int workers = at_most(std::min(threads, kMostWorkers), workload.pictures / kPicturesEach);
  while (threads % workers != 0) --workers;
  return workers;
}

Model load_for_workers(const ModelFiles& files, ModelOptions options, const Workload& workload,
                       const PictureSizeQuery& picture_size) {
  if (picture_size && !workload.tiled && options.width == 0 && has_open_size(files)) {
    const PictureSize size = picture_size().value_or(PictureSize());
    options.picture_width = size.width;
    options.picture_height = size.height;
  }
  options.threads = workload.threads;
  const int threads = total_threads(workload.threads);
  const int workers = cpu_workers(workload, threads);
  if (workers == 1) return Model(files, options);
  ModelOptions shared = options;
  shared.threads = std::max(1, threads / workers);
  const auto on_opencl = [](const Model& model) { return model.info().device.id.rfind("opencl", 0) == 0; };
  if (Model model(files, shared); options.device != "auto" || !on_opencl(model)) return model;
  // `auto` takes an OpenCL GPU that is faster than the CPU, and this one has only beaten one worker's share of that.
  if (Model model(files, options); on_opencl(model)) return model;
  shared.device = "cpu";
  return Model(files, shared);
}

SchedulerOptions scheduler_options(const ModelInfo& model, const Workload& workload) {
  const bool on_cpu = model.device.id == "cpu";
  SchedulerOptions options;
  options.workers = on_cpu ? cpu_workers(workload, total_threads(workload.threads)) : asked_workers(workload);
  options.workers_required = workload.workers > 0;
  if (on_cpu || model.device.id == "reference") return options;
  options.batch = gpu_batch(workload, options.workers);
  options.in_flight = workload.tiled ? 1 : Context::kMaxInFlight;
  return options;
}

int decoder_threads(const ModelInfo& model, const Workload& workload) {
  const int threads = total_threads(workload.threads);
  return model.device.id == "cpu" ? cpu_workers(workload, threads) : at_most(threads, workload.pictures);
}

}  // namespace detector
