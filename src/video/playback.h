// What is kept of one input while it plays: its tracks, counts and figures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "detector/context.h"
#include "video/feed.h"
#include "video/rate_meter.h"
#include "vision/tallies.h"
#include "vision/trails.h"

namespace detector::video {

/// Sums over the frames that were reported.
struct Totals {
  RateMeter rate;
  std::int64_t dropped = 0;
  std::int64_t reconnections = 0;
  double read_ms = 0;
  StageTimes times;
  double output_ms = 0;
};

/// What to look for in one input.
struct SourceRules {
  DetectOptions detect;  ///< With the model's defaults.
  int stride = 1;
  bool track = false;  ///< Without it, the lines and zones count nothing.
  std::vector<NamedLine> lines;
  std::vector<NamedZone> zones;
};

struct Playback {
  Playback(std::size_t input, const Feed& source_feed, const SourceRules& rules);
  Playback(const Playback&) = delete;
  Playback& operator=(const Playback&) = delete;

  /// With tracking, leaves the frame only its tracked boxes, and sets `track_ids` and the counts.
  void track(Frame& frame);

  /// Once the frame has gone to every output.
  void count(const Frame& frame, double elapsed_ms);

  const std::string& name() const { return feed.input().label; }

  const std::size_t source;  ///< Its place among the inputs, from 1.
  const Feed& feed;
  const int stride;
  bool beside_others = false;  ///< So it has a video, pictures and a window of its own.
  bool ended = false;

  std::optional<Tracker> tracker;
  NamedCounter counter;
  std::vector<CountEvent> events;  ///< Those that the counter has given and nobody has taken.
  Trails trails;
  std::vector<Detection> candidates;  ///< What the tracker was given of the latest frame.
  std::vector<std::int64_t> track_ids;
  std::vector<Detection> detections;  ///< Of the latest frame.
  std::int64_t last_number = 0;
  std::int64_t last_tick = 0;

  Totals totals;
};

}  // namespace detector::video
