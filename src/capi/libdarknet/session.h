// What stands behind Darknet's `network*`: a model, a context, and the heads' tensors of the latest run.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "darknet/darknet.h"
#include "detector/context.h"
#include "engine/loaded_model.h"
#include "graph/candidates.h"

namespace detector::shim {

/// Frees its array, unless that has been released to a caller.
class Detections {
 public:
  explicit Detections(std::size_t count);

  detection* data() const { return items_.get(); }
  int size() const { return items_.get_deleter().count; }
  detection* begin() const { return data(); }
  detection* end() const { return data() + size(); }
  detection* release() { return items_.release(); }

 private:
  struct Free {
    int count;
    void operator()(detection* items) const { free_detections(items, count); }
  };
  std::unique_ptr<detection, Free> items_;
};

/// The picture that boxes are wanted for.
struct Frame {
  int width = 1;
  int height = 1;
  bool letterboxed = false;
  bool in_pixels = false;
};

class Session {
 public:
  /// A negative `gpu` means the CPU.
  Session(const std::string& cfg, const std::string& weights, int gpu);

  const ModelInfo& info() const { return model_->info; }
  int file_batch() const { return model_->file_batch; }

  /// Whoever calls the methods below holds this.
  [[nodiscard]] std::unique_lock<std::mutex> take_turn() { return std::unique_lock(mutex_); }

  /// These return the last layer's output for each input, end to end.
  float* run(const float* inputs, int count);
  float* run(const image& picture, bool letterbox);
  /// As in Darknet, `tensors` may claim no size, or that of one input.
  float* run_batch(const image& tensors, int count);

  /// Of input `index` of the latest run, before NMS.
  Detections boxes(int index, float threshold, const Frame& frame);

 private:
  std::shared_ptr<const LoadedModel> model_;
  std::mutex mutex_;
  /// Opened for the largest run so far, since a .cfg's batch is usually a training one that is never run.
  std::optional<Context> context_;
  int context_batch_ = 0;
  const ForwardResult* latest_ = nullptr;
  std::vector<float> input_;
  std::map<std::thread::id, std::vector<float>> outputs_;  ///< A thread reads its own after its turn is over.
  Candidates candidates_;
};

inline Box box_of(const detection& found) { return {found.bbox.x, found.bbox.y, found.bbox.w, found.bbox.h}; }

/// darknet.py passes the number of names as `classes`, which may be more than the network has. A caller that builds its
/// own entries may leave their `classes` at 0.
int score_count(const detection& entry, int classes);

/// Sets `best_class_idx` from the scores.
void mark_best_class(detection& found, int classes);

}  // namespace detector::shim
