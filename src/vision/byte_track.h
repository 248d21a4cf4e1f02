// ByteTrack as published (Zhang and others, 2022), with the settings and conventions of Ultralytics' bytetrack.yaml.
#pragma once

#include <cstdint>
#include <vector>

#include "detector/tracking.h"

namespace detector {

struct ByteTrackOptions {
  float high_threshold = 0.25F;  ///< A box with at least this score is strong.
  float low_threshold = 0.1F;    ///< A weak box must exceed it. It only continues a track that was in the last frame.
  float new_threshold = 0.25F;   ///< A strong box with at least this score may start a track.
  int buffer = 30;               ///< The frames for which a lost track is kept.
  float match_threshold = 0.8F;  ///< 1 less the overlap that a track and a strong box must exceed.
  bool fuse_score = true;        ///< A strong box's overlaps are multiplied by its score.
};

/// Unlike `Tracker`, it gives the filter's boxes, ignores classes when it pairs, and takes each update for one step
/// in time. Each class of a detection is an object of its own. Ids have gaps, where a track was never confirmed.
class ByteTracker {
 public:
  explicit ByteTracker(const ByteTrackOptions& options = {});
  ~ByteTracker();

  /// The objects are in the order in which they came into sight, or back into it. The picture's size is in pixels.
  Tracks update(const std::vector<Detection>& detections, int width, int height);

  /// Whether the last frame had no track in sight, not even one that waits to be confirmed.
  bool is_idle() const;

 private:
  struct Track;
  class Frame;

  void tidy();
  void drop_doubles();

  ByteTrackOptions options_;
  std::vector<Track> tracks_;  // Those in sight, and then the lost ones in the order of their loss.
  std::int64_t frame_ = 0;
  std::int64_t last_id_ = 0;
};

}  // namespace detector
