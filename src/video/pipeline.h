// Decoding, inference and the caller's output, each on a thread of its own.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "detector/context.h"
#include "detector/image.h"
#include "video/channel.h"
#include "video/source.h"

namespace detector::video {

struct Frame {
  Image image;  ///< The caller may draw on it.
  std::vector<Detection> detections;
  std::int64_t number = 0;  ///< In the source, from 1. It skips where a live source's frames were dropped.
  double time_ms = 0;       ///< From the first frame.
  double read_ms = 0;
  StageTimes times;
};

/// Gives the frames of a source in order, each with its own boxes. Only a live source loses any: those that a newer one
/// overtook while the network was busy.
class Pipeline {
 public:
  /// Reads the first frame and warms the network up with it; the clock starts after that. `context` is in use until the
  /// pipeline is destroyed. Throws Error.
  Pipeline(std::unique_ptr<Source> source, Context& context, DetectOptions options);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  /// Waits for a read that is under way, which a stalled stream can make long.
  ~Pipeline();

  /// The next frame, valid until the next call. Gives null at the end, or once `cancelled`, which it asks at least
  /// every 50 ms. What the source or the network throws is thrown here, after the frames that came before it.
  Frame* next(const std::function<bool()>& cancelled);

  const Source& source() const { return *source_; }
  double elapsed_ms() const { return clock_.ms(); }

 private:
  static constexpr int kQueued = 2;  // Enough to ride out one slow frame in a neighbouring stage.

  bool read(Frame& frame, std::int64_t number);
  void decode();
  void warm_up();
  void infer();
  void stop();

  const std::unique_ptr<Source> source_;
  Context& context_;
  const DetectOptions options_;
  Stopwatch clock_;

  // One for each place that can hold a frame, so that a live source never waits for a buffer.
  std::array<Frame, 1 + kQueued + Context::kMaxInFlight + kQueued + 1> frames_;
  Channel<Frame> free_{frames_.size()};
  Channel<Frame> decoded_{kQueued};
  Channel<Frame> finished_{kQueued};
  Frame* lent_ = nullptr;

  std::promise<void> warm_;
  // Each is set before its stage closes its channel.
  std::exception_ptr decode_failure_;
  std::exception_ptr inference_failure_;
  std::thread decoder_;
  std::thread inference_;
};

}  // namespace detector::video
