#include "cli/demo/playback.h"

#include <algorithm>
#include <utility>

#include "cli/setup.h"

namespace detector::cli {
namespace {

TrackOptions track_options(const Arguments& arguments) {
  TrackOptions options;
  options.threshold = arguments.detect.threshold;
  return options;
}

}  // namespace

Playback::Playback(const Arguments& arguments, std::size_t input, const video::Feed& source_feed)
    : source(input + 1), feed(source_feed), counter(counter_of(arguments)) {
  if (arguments.track) tracker.emplace(track_options(arguments));
}

void Playback::track(video::Frame& frame) {
  if (!tracker) return;
  // An outage counts as frames without boxes, so that after a long one no id passes to another object.
  const std::int64_t elapsed = frame.number - last_number;
  const std::int64_t outage = frame.tick - last_tick - elapsed;
  for (std::int64_t left = std::min<std::int64_t>(outage, TrackOptions().max_missed + 1); left > 0; --left)
    counter.update(tracker->update({}));
  Tracks tracks = tracker->update(frame.detections, elapsed);
  counter.update(tracks);
  frame.detections = std::move(tracks.detections);
  track_ids = std::move(tracks.ids);
}

void Playback::count(const video::Frame& frame, double elapsed_ms) {
  totals.count(frame, elapsed_ms);
  totals.reconnections = feed.reconnections();
  detections = frame.detections;
  last_number = frame.number;
  last_tick = frame.tick;
}

float detection_threshold(const Arguments& arguments) {
  return arguments.track ? Tracker(track_options(arguments)).detection_threshold() : arguments.detect.threshold;
}

}  // namespace detector::cli
