// Frames a second, true from the first frame.
#pragma once

#include <cstdint>

namespace detector::video {

class RateMeter {
 public:
  /// A frame was finished that long after the start.
  void count(double elapsed_ms) {
    recent_frames_ = kMemory * recent_frames_ + 1;
    recent_ms_ = kMemory * recent_ms_ + (elapsed_ms - elapsed_ms_);
    elapsed_ms_ = elapsed_ms;
    ++frames_;
  }

  /// Over about ten frames. Frames and time fade separately: an average of rates would be inflated by every burst.
  double recent() const { return per_second(recent_frames_, recent_ms_); }
  double average() const { return per_second(static_cast<double>(frames_), elapsed_ms_); }

  std::int64_t frames() const { return frames_; }
  double elapsed_ms() const { return elapsed_ms_; }

  static double per_second(double frames, double ms) { return ms > 0 ? frames * 1000 / ms : 0; }

 private:
  static constexpr double kMemory = 0.9;  // Darknet's.

  std::int64_t frames_ = 0;
  double elapsed_ms_ = 0;
  double recent_frames_ = 0;
  double recent_ms_ = 0;
};

}  // namespace detector::video
