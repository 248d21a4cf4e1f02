// Picture files to boxes: threads decode ahead for the engine's scheduler, and the pictures come back in order.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "detector/image.h"
#include "engine/sizing.h"
#include "vision/decode.h"

namespace detector::io {

struct Picture {
  std::string path;
  ImageMemory memory;  ///< From the file's header; zeros for a pipe.
  bool decoded = false;
  Image image;
  std::vector<Detection> detections;
  StageTimes times;
  std::optional<Error> failure;  ///< The picture could not be read or, if it was decoded, detected in.
};

struct PicturePipelineOptions {
  DetectOptions detect;
  std::optional<TileOptions> tiling;
  SchedulerOptions scheduler;
  int decoders = 1;  ///< Threads.
};

/// With the scheduler and the decoders sized for that many pictures on the model's device.
PicturePipelineOptions pipeline_options(const ModelInfo& model, DetectOptions detect, std::optional<TileOptions> tiling,
                                        const Workload& workload);

/// Its methods belong to one thread. It reads ahead only as far as the free memory allows.
class PicturePipeline {
 public:
  /// Runs on a decoder's thread, once the boxes are known.
  using Postprocess = std::function<void(Picture&)>;

  /// Throws Error.
  PicturePipeline(const Model& model, PicturePipelineOptions options);
  PicturePipeline(const PicturePipeline&) = delete;
  PicturePipeline& operator=(const PicturePipeline&) = delete;
  ~PicturePipeline();

  /// Whether enough is under way to keep every thread busy.
  bool full() const { return jobs_.size() >= window_ + kMoreIfSmall; }
  bool empty() const { return jobs_.empty(); }

  void add(std::string path, Postprocess postprocess = {});
  /// Waits for the oldest picture.
  Picture take();
  /// Takes back a picture's storage, to decode another into it.
  void recycle(Image image);

 private:
  // Small pictures are done in less time than a thread takes to wake, so each thread should find several waiting.
  static constexpr std::size_t kMoreIfSmall = 64;

  struct Job {
    Picture picture;
    Postprocess postprocess;
    bool estimated = false;  // Its memory is known.
    bool done = false;
    std::exception_ptr unexpected;  // What is no Error, and so ends the run.
  };
  using Lock = std::unique_lock<std::mutex>;

  bool start_jobs();
  bool has_room_for(const ImageMemory& memory);
  void serve();
  void estimate_next(Lock& lock);
  void decode(Job& job);
  void receive(Job& job, DetectResult result);
  void finish(Job& job);
  void stop();

  const PicturePipelineOptions options_;
  const int channels_;
  std::deque<Job> jobs_;
  std::size_t started_ = 0;        // The first jobs. The others wait for room.
  std::size_t started_bytes_ = 0;  // The most that those may hold.
  Image spare_;

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::condition_variable has_result_;
  std::deque<Job*> tasks_;
  std::deque<Job*> to_estimate_;    // By the decoders, so that the waits of a network mount overlap.
  std::size_t promised_bytes_ = 0;  // What the jobs that are not yet decoded will still take.
  bool stopping_ = false;

  Scheduler scheduler_;  // After all that its workers use.
  const std::size_t window_;
  std::vector<std::thread> decoders_;
};

}  // namespace detector::io
