// Reading, inference and the caller's output, each on threads of their own.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "engine/scheduler.h"
#include "video/feed.h"
#include "video/frame_queue.h"

namespace detector::video {

/// What one input does in its own way.
struct LaneOptions {
  DetectOptions detect;
  int stride = 1;  ///< Only frames 1, 1 + stride and so on are detected and given.
};

struct PipelineOptions {
  DetectOptions detect;
  std::optional<TileOptions> tiling;
  SchedulerOptions scheduler;  ///< The pipeline sets `queue` and `warm_up`.
  Timeouts timeouts;
  LogSink log;                     ///< Hears of lost and regained streams, on their threads.
  std::vector<LaneOptions> lanes;  ///< By input. One that has none takes `detect` and every frame.
};

struct Event {
  /// Each input that is reached gives `began`, its frames and `ended`.
  enum Kind { nothing, began, detected, ended, all_ended } kind = nothing;
  std::size_t input = 0;
  Frame* frame = nullptr;      ///< With `detected`. It is valid until the next call.
  double elapsed_ms = 0;       ///< With `detected`: since the input's first frame was read.
  std::exception_ptr failure;  ///< With `ended`: what the source or the network threw.
};

/// Gives the frames of each input in order, each with its own boxes. A live source loses those that a newer one
/// overtook while the network was busy. A frame in which the network overflows is left out, and its input then ends
/// with a failure. The inputs that run at once take equal turns, and none waits for another.
class Pipeline {
 public:
  /// Returns once the network is warm. Throws Error.
  Pipeline(Model model, std::vector<Input> inputs, PipelineOptions options);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  /// Waits at most that long. After `stop` it gives only the ends of the inputs that had begun.
  Event next(std::chrono::milliseconds most);

  /// Ends all reading and inference. It waits for the network, but hardly for a source that is blocked.
  void stop();

  const Feed& feed(std::size_t input) const { return feeds_.at(input); }
  /// As many as memory allowed.
  int workers() const { return scheduler_.options().workers; }

  /// After `stop`: whether a thread is still blocked inside a source, so that its libraries must not be torn down.
  bool left_threads_behind() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// An input that has begun and not yet ended.
  struct Lane {
    Lane(std::size_t index, int number, FrameQueue frames) : input(index), source(number), queue(std::move(frames)) {}

    std::size_t input;
    int source;  // The scheduler's number for it, which a later lane uses again.
    FrameQueue queue;
    std::optional<Stopwatch> clock;
    bool drained = false;    // The reader has finished.
    bool abandoned = false;  // The device has failed on one of its frames.
    std::int64_t frames_left_out = 0;
    std::string first_left_out;  // Which frame that was, and why.
    std::exception_ptr failure;
    std::thread reader;
  };

  void read(Lane& lane);
  void submit_waiting(Lane& lane);
  int unused_source() const;
  Event begin_another();
  bool leave_out(Lane& lane, const Job& job);
  std::exception_ptr failure_of(const Lane& lane) const;
  Event collect(Lock& lock);

  PipelineOptions options_;
  const std::shared_ptr<const PixelAllocator> allocator_;
  std::deque<Feed> feeds_;

  std::mutex mutex_;
  std::condition_variable for_readers_;
  std::condition_variable for_caller_;
  std::deque<std::size_t> at_once_;  // The inputs that have yet to begin.
  std::deque<std::size_t> in_turn_;
  std::list<Lane> lanes_;  // The one that the caller has waited for longest comes first.
  std::unique_ptr<Job> lent_;
  Lane* lender_ = nullptr;
  bool stopped_ = false;
  Scheduler scheduler_;
};

}  // namespace detector::video
