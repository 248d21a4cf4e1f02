// The frames of one input between its reader, the workers and the caller.
#pragma once

#include <cstddef>
#include <deque>
#include <exception>
#include <memory>
#include <vector>

#include "video/frame.h"

namespace detector::video {

struct Job {
  Frame frame;
  bool done = false;
  std::exception_ptr failure;
};

/// Frames leave in the order in which they came, whichever is done first. It has no lock of its own.
class FrameQueue {
 public:
  /// It holds `capacity` frames of a file. Of a live source it holds `live_capacity` that are claimed, and the newest.
  FrameQueue(std::size_t capacity, std::size_t live_capacity) : capacity_(capacity), live_capacity_(live_capacity) {}

  bool live() const { return live_; }
  bool empty() const { return jobs_.empty(); }
  bool has_room() const { return live_ || jobs_.size() < capacity_; }

  /// Swaps `frame` for one whose storage can be used again.
  void put(Frame& frame) {
    live_ = frame.live;
    if (!live_ || claimed_ == jobs_.size()) {
      if (spare_.empty()) spare_.push_back(std::make_unique<Job>());
      jobs_.push_back(std::move(spare_.back()));
      spare_.pop_back();
    }
    std::swap(frame, jobs_.back()->frame);
  }

  std::size_t claimable() const { return live_ && claimed_ >= live_capacity_ ? 0 : jobs_.size() - claimed_; }
  Job* claim() { return jobs_.at(claimed_++).get(); }

  bool oldest_is_done() const { return !jobs_.empty() && jobs_.front()->done; }

  std::unique_ptr<Job> pop() {
    std::unique_ptr<Job> job = std::move(jobs_.front());
    jobs_.pop_front();
    --claimed_;
    return job;
  }

  void recycle(std::unique_ptr<Job> job) {
    job->done = false;
    job->failure = nullptr;
    spare_.push_back(std::move(job));
  }

 private:
  std::size_t capacity_;
  std::size_t live_capacity_;
  bool live_ = false;
  std::deque<std::unique_ptr<Job>> jobs_;
  std::size_t claimed_ = 0;  // The oldest, which workers have or have had.
  std::vector<std::unique_ptr<Job>> spare_;
};

}  // namespace detector::video
