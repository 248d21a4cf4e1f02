// Threads that decode pictures and detect in them, and hand them back in order.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "cli/pictures/crew.h"
#include "detector/image.h"
#include "detector/tiling.h"

namespace detector::cli {

/// Derive from it to carry more.
struct PictureJob {
  explicit PictureJob(std::string file) : path(std::move(file)) {}
  virtual ~PictureJob() = default;

  /// Runs on a thread of the pool, once the boxes are known, if `has_follow_up`.
  virtual void after_detection() {}

  std::string path;
  bool has_follow_up = false;
  Image picture;
  std::vector<Detection> detections;
  double network_ms = 0;
  std::optional<Error> failure;  ///< The picture could not be read, or detected in.
};

/// Its methods belong to one thread.
class PicturePool {
 public:
  /// Throws Error.
  PicturePool(const Model& model, DetectOptions options, std::optional<TileOptions> tiling, const Crew& crew);
  PicturePool(const PicturePool&) = delete;
  PicturePool& operator=(const PicturePool&) = delete;
  ~PicturePool();

  /// Whether enough is under way to keep every thread busy.
  bool full() const { return slots_.size() >= window_ + kMoreIfSmall; }
  bool empty() const { return slots_.empty(); }

  void add(std::unique_ptr<PictureJob> job);
  /// Waits for the oldest job.
  std::unique_ptr<PictureJob> take();

 private:
  // Small pictures are done in less time than a thread takes to wake, so each thread should find several waiting.
  static constexpr std::size_t kMoreIfSmall = 64;
  static constexpr std::size_t kSmallBytes = 4 << 20;  // For all of them.

  struct Slot {
    std::unique_ptr<PictureJob> job;
    bool alone = false;  // Its batch failed, so it is tried by itself.
    bool done = false;
    std::exception_ptr surprise;
  };
  using Lock = std::unique_lock<std::mutex>;
  using Batch = std::vector<Slot*>;

  void open_contexts(const Crew& crew);
  void stop();
  bool may_decode() const;
  void help();
  void work(Context& context);
  Batch next_batch(bool wait);
  template <class Action>
  void attempt(const Batch& batch, const Action& action);
  void deliver(const Batch& batch, BatchResult result);
  void finish(Slot& slot);

  const Model model_;
  const DetectOptions options_;
  const std::optional<TileOptions> tiling_;
  const std::size_t memory_;
  int batch_ = 1;
  std::size_t in_flight_ = 1;  // Batches for each context.
  std::size_t window_ = 1;
  std::deque<Slot> slots_;  // Before the contexts, which may still read their pixels.
  std::vector<Context> contexts_;

  std::mutex mutex_;
  std::condition_variable helpers_;
  std::condition_variable workers_;
  std::condition_variable taker_;
  std::deque<Slot*> to_decode_;
  std::deque<Slot*> to_detect_;
  std::deque<Slot*> to_follow_up_;
  std::size_t held_ = 0;           // Pictures in memory.
  std::size_t picture_bytes_ = 0;  // Of the largest of late.
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace detector::cli
