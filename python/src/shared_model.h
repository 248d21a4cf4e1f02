// A model that Python's threads share, through the engine's scheduler.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/scheduler.h"

namespace detector::python {

class SharedModel {
 public:
  SharedModel(ModelFiles files, ModelOptions options);
  SharedModel(const SharedModel&) = delete;
  SharedModel& operator=(const SharedModel&) = delete;
  ~SharedModel();

  const ModelInfo& info() const { return direct_.model().info(); }
  const ModelFiles& files() const { return files_; }
  const ModelOptions& options() const { return options_; }

  /// Runs the requests on the calling thread. Call it with the GIL, which it releases.
  std::vector<DetectResult> run(std::vector<DetectRequest> requests, int batch);

  /// The same, but on a scheduler's worker, in batches with what other threads have queued. A `batch` of 0 leaves the
  /// size to the device.
  std::vector<DetectResult> run_queued(std::vector<DetectRequest> requests, int batch);

  /// The most images that the workers of `run_queued` have in hand at once.
  int capacity(int batch) const;

 private:
  struct Queue {
    std::mutex starting;
    std::unique_ptr<Scheduler> scheduler;  // From the first request on.
  };

  SchedulerOptions queue_options(int batch) const;

  ModelFiles files_;
  ModelOptions options_;
  Scheduler direct_;
  // By process, since a fork leaves the workers behind, and by batch. The GIL guards the map.
  std::map<std::pair<pid_t, int>, Queue> queues_;
};

}  // namespace detector::python
