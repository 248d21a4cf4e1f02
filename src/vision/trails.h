// Where each track has been.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "detector/types.h"
#include "vision/draw_style.h"

namespace detector {

/// The frames that labels and the blur look back over, the latest included. Trails has them whatever the style.
constexpr std::size_t kRecentFrames = 12;

struct Sighting {
  std::int64_t id = 0;
  Box box;
  std::vector<ClassScore> scores;
};

/// A plain value, so that a copy can go to another thread. Copies share the frames.
class Trails {
 public:
  /// Takes each tracked frame in turn, before it is drawn.
  void follow(const std::vector<Detection>& detections, const std::vector<std::int64_t>& ids, const DrawStyle& style);

  std::size_t frames() const { return frames_.size(); }

  /// The tracks of the frame that is `age` before the latest, by ascending id.
  const std::vector<Sighting>& at(std::size_t age) const { return *frames_[age]; }

  /// Null if the track was not in that frame.
  const Sighting* find(std::int64_t id, std::size_t age) const;

 private:
  std::vector<std::shared_ptr<const std::vector<Sighting>>> frames_;
};

}  // namespace detector
