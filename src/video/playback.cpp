#include "video/playback.h"

#include <algorithm>
#include <utility>

#include "io/box_rules.h"

namespace detector::video {

Playback::Playback(std::size_t input, const Feed& source_feed, const SourceRules& rules)
    : source(input + 1), feed(source_feed), stride(rules.stride), counter(rules.lines, rules.zones) {
  if (rules.track) tracker.emplace(io::tracker_for(rules.detect));
  counter.listen([this](const CountEvent& event) { events.push_back(event); });
}

void Playback::track(Frame& frame) {
  if (!tracker) return;
  // An outage counts as frames without boxes, so that after a long one no id passes to another object.
  const std::int64_t elapsed = frame.number - last_number;
  const std::int64_t outage = frame.tick - last_tick - elapsed;
  for (std::int64_t left = std::min<std::int64_t>(outage, TrackOptions().max_missed + 1); left > 0; --left)
    counter.update(tracker->update({}));
  Tracks tracks = tracker->update(frame.detections, elapsed);
  counter.update(tracks, {name(), frame.number, frame.time_ms, frame.unix_ms});
  candidates = std::exchange(frame.detections, std::move(tracks.detections));
  track_ids = std::move(tracks.ids);
}

void Playback::count(const Frame& frame, double elapsed_ms) {
  totals.rate.count(elapsed_ms);
  totals.dropped = (frame.number - 1) / stride + 1 - totals.rate.frames();
  totals.read_ms += frame.read_ms;
  totals.times.prepare_ms += frame.times.prepare_ms;
  totals.times.network_ms += frame.times.network_ms;
  totals.times.decode_ms += frame.times.decode_ms;
  totals.reconnections = feed.reconnections();
  detections = frame.detections;
  last_number = frame.number;
  last_tick = frame.tick;
}

}  // namespace detector::video
