// How many workers and threads a run gets, and how large a batch.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "detector/model.h"
#include "engine/scheduler.h"

namespace detector {

struct Workload {
  int workers = 0;  ///< As the user asked; 0 chooses.
  int threads = 0;  ///< For all workers together, as the user asked; 0 takes all that the process may use.
  bool tiled = false;
  std::size_t pictures = 0;  ///< Either this many still pictures,
  int videos = 0;            ///< or this many videos at one time.
  bool live = false;         ///< Whether any of the videos may be live.
};

struct PictureSize {
  int width = 0;
  int height = 0;

  bool operator!=(const PictureSize& other) const { return width != other.width || height != other.height; }
};

/// Finds the size that all pictures of a run have, if there is one.
using PictureSizeQuery = std::function<std::optional<PictureSize>()>;

/// The threads that the workers share on the CPU. `asked` is the user's number, or 0.
int total_threads(int asked);

/// The workers among which those threads are divided.
int cpu_workers(const Workload& workload, int threads);

/// Loads a model with each CPU worker's share of the threads, in place of `options.threads`. `picture_size` is asked
/// only if the model would fit its input to the answer. Throws Error.
Model load_for_workers(const ModelFiles& files, ModelOptions options, const Workload& workload,
                       const PictureSizeQuery& picture_size = {});

/// For the device that the model has gone to.
SchedulerOptions scheduler_options(const ModelInfo& model, const Workload& workload);

/// The threads that decode and encode still pictures beside the workers.
int decoder_threads(const ModelInfo& model, const Workload& workload);

}  // namespace detector
