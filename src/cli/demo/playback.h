// What `demo` keeps of one input while it plays: its tracks, counts and figures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/demo/summary.h"
#include "detector/tracking.h"
#include "video/feed.h"

namespace detector::cli {

struct Playback {
  Playback(const Arguments& arguments, std::size_t input, const video::Feed& source_feed);

  /// With -track, leaves the frame only its tracked boxes, and sets `track_ids` and the counts.
  void track(video::Frame& frame);

  /// Once the frame has gone to every output.
  void count(const video::Frame& frame, double elapsed_ms);

  const std::string& name() const { return feed.input().label; }

  const std::size_t source;  ///< Its place among the inputs, from 1.
  const video::Feed& feed;
  bool beside_others = false;  ///< So it has a video, pictures and a window of its own.
  bool ended = false;

  std::optional<Tracker> tracker;
  Counter counter;
  std::vector<std::int64_t> track_ids;
  std::vector<Detection> detections;  ///< Of the latest frame.
  std::int64_t last_number = 0;
  std::int64_t last_tick = 0;

  DemoTotals totals;
  video::RateMeter shown_rate;
  std::string lines;  ///< What was printed for the latest frame.
};

/// The threshold at which the network must look. Tracking needs weaker boxes than it reports.
float detection_threshold(const Arguments& arguments);

}  // namespace detector::cli
