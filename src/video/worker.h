// Running the network on frames.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <vector>

#include "detector/context.h"
#include "detector/tiling.h"
#include "video/frame_queue.h"

namespace detector::video {

struct WorkerOptions {
  DetectOptions detect;
  std::optional<TileOptions> tiling;
  int batch = 1;  ///< The most frames in one pass; with `tiling`, the most tiles.
  int depth = 1;  ///< The most batches in flight, up to Context::kMaxInFlight. A second keeps a GPU busy.
};

/// It belongs to the thread that makes it, as the CPU's worker threads do.
class Worker {
 public:
  /// Warms the network up. Throws Error.
  Worker(const Model& model, WorkerOptions options);

  /// How many of the frames that are ready the next batch should take; 0 if it has no room for one.
  std::size_t appetite(std::size_t ready) const;
  bool idle() const { return batches_.empty(); }

  /// The jobs must last until `finish` has returned them.
  void start(std::vector<Job*> jobs);

  /// Waits for the oldest batch. Each job gets its boxes or its failure.
  std::vector<Job*> finish();

 private:
  struct Batch {
    std::vector<Job*> jobs;
    std::exception_ptr failure;
  };

  Context& context_for(std::size_t frames) { return frames > 1 && batched_ ? *batched_ : single_; }
  void warm_up();

  const Model& model_;
  const WorkerOptions options_;
  // A GPU takes as long over part of a batch as over the whole, and that must not be the price of a dead source.
  Context single_;
  std::optional<Context> batched_;
  std::deque<Batch> batches_;
};

}  // namespace detector::video
