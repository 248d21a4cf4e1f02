#include "shared_model.h"

#include <unistd.h>

#include <future>
#include <tuple>

#include "engine/sizing.h"
#include "interpreter.h"

namespace detector::python {
namespace {

constexpr int kUsualCameras = 4;  // A model cannot know how many will submit their frames to it.

SchedulerOptions without_workers() {
  SchedulerOptions options;
  options.workers = 0;
  return options;
}

}  // namespace

SharedModel::SharedModel(ModelFiles files, ModelOptions options)
    : files_(std::move(files)), options_(std::move(options)), direct_(Model(files_, options_), without_workers()) {}

SharedModel::~SharedModel() {
  for (auto& [key, queue] : queues_) {
    // A forked child would wait for ever for its parent's workers to stop.
    if (key.first != getpid()) std::ignore = queue.scheduler.release();
  }
}

std::vector<DetectResult> SharedModel::run(std::vector<DetectRequest> requests, int batch) {
  const WithoutGil released;
  return direct_.run(std::move(requests), batch);
}

std::vector<DetectResult> SharedModel::run_queued(std::vector<DetectRequest> requests, int batch) {
  const SchedulerOptions options = queue_options(batch);
  Queue& queue = queues_[{getpid(), options.batch}];
  const WithoutGil released;
  {
    const std::lock_guard lock(queue.starting);
    if (!queue.scheduler) queue.scheduler = std::make_unique<Scheduler>(direct_.model(), options);
  }
  std::vector<std::future<DetectResult>> futures;
  for (DetectRequest& request : requests) {
    const auto promise = std::make_shared<std::promise<DetectResult>>();
    futures.push_back(promise->get_future());
    queue.scheduler->submit(std::move(request),
                            [promise](DetectResult result) { promise->set_value(std::move(result)); });
  }
  std::vector<DetectResult> results;
  results.reserve(futures.size());
  for (std::future<DetectResult>& future : futures) results.push_back(future.get());
  return results;
}

int SharedModel::capacity(int batch) const {
  const SchedulerOptions options = queue_options(batch);
  return options.workers * options.batch * options.in_flight;
}

SchedulerOptions SharedModel::queue_options(int batch) const {
  Workload workload;
  workload.videos = kUsualCameras;
  workload.live = true;
  SchedulerOptions options = scheduler_options(info(), workload);
  if (batch > 0) options.batch = batch;
  return options;
}

}  // namespace detector::python
