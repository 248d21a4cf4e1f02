// Following objects through a video, and counting them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "detector/abi.h"
#include "detector/point.h"
#include "detector/types.h"

namespace detector {

struct TrackOptions {
  float threshold = 0.25F;  ///< A score must exceed it to start a track. Weaker boxes only continue one.
  int max_missed = 30;      ///< A track ends after it was missing from more than this many updates in a row.
};

/// What to show of one frame. The first three vectors have one entry for each object.
struct Tracks {
  std::vector<Detection> detections;  ///< As detected, less the further classes that do not exceed the threshold.
  std::vector<std::int64_t> ids;      ///< From 1, in the order of appearance. Never reused.
  std::vector<int> classes;           ///< The class that the object has had most, weighted by score.
  std::vector<std::int64_t> missing;  ///< The ids that are not in this frame but may come back.
};

/// A Kalman filter for each object and matching in two stages, as in ByteTrack. Make one for each video. It belongs to
/// one thread at a time, and holds only the tracks that have not ended.
class Tracker {
 public:
  /// Throws Error.
  DETECTOR_ABI explicit Tracker(const TrackOptions& options = {});
  /// `class_thresholds` are by class id. Each replaces TrackOptions::threshold for its class.
  DETECTOR_ABI Tracker(const TrackOptions& options, const std::map<int, float>& class_thresholds);
  Tracker(Tracker&&) noexcept;
  Tracker& operator=(Tracker&&) noexcept;
  ~Tracker();

  /// The DetectOptions::threshold that gives `update` the weak boxes too, if it has no `class_thresholds`.
  float detection_threshold() const;

  /// Call it for every frame that was run, in order, also for those without detections. `elapsed` is the number of
  /// frames since the last call: 1 plus those that were dropped. Less than 1 counts as 1.
  Tracks update(const std::vector<Detection>& detections, std::int64_t elapsed = 1);

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// To cross it forward is to pass from its left to its right, looking from `from` to `to`: downwards, if it runs from
/// left to right.
struct CountLine {
  Point from;
  Point to;
};

/// A polygon of 3 or more corners.
struct CountZone {
  std::vector<Point> corners;
};

/// By class id. It has no entry for a count of 0.
using ClassCounts = std::map<int, std::int64_t>;

struct LineCounts {
  CountLine line;
  ClassCounts forward;
  ClassCounts backward;
};

struct ZoneCounts {
  CountZone zone;
  ClassCounts inside;   ///< In the latest frame.
  ClassCounts entered;  ///< So far; each track counts once.
};

/// A plain value, so that a copy can go to another thread. Lines and zones are in the order given.
struct Counts {
  std::vector<LineCounts> lines;
  std::vector<ZoneCounts> zones;
};

/// Where and when a frame was taken.
struct FrameStamp {
  std::string source;
  std::int64_t frame_id = 0;
  std::optional<double> time_ms;  ///< From the first frame.
  std::optional<double> unix_ms;  ///< The wall clock, for a live source.
};

/// A track has crossed a line, or has entered or left a zone.
struct CountEvent {
  enum Kind { forward, backward, enter, leave } kind = forward;
  std::size_t place = 0;  ///< Its index among the lines, or among the zones.
  std::int64_t track_id = 0;
  int class_id = 0;
  FrameStamp frame;
  std::optional<double> dwell_ms;  ///< With `leave`, if the frames have times: since the track entered.
};

/// Counts the centres of tracked boxes. A centre has to get clear of a line or of a zone's border, so a box that
/// trembles on one does not count again. Make one for each Tracker.
///
/// A track counts at once, and its counts follow Tracks::classes until it settles: when it ends, or 10 s or 600 updates
/// after it first counted. From then on it keeps its class. A track that ends in a zone leaves where it was last seen.
class Counter {
 public:
  /// Throws Error for a point outside 0 to 1, a line without length or a zone without area.
  DETECTOR_ABI explicit Counter(const std::vector<CountLine>& lines = {}, const std::vector<CountZone>& zones = {});
  Counter(Counter&&) noexcept;
  Counter& operator=(Counter&&) noexcept;
  ~Counter();

  /// Takes each result of Tracker::update in turn, and returns `counts()`.
  const Counts& update(const Tracks& tracks, const FrameStamp& frame = {});
  const Counts& counts() const;
  /// For each zone, its entries so far. Unlike in ZoneCounts::entered, a track that comes back counts again.
  const std::vector<ClassCounts>& visits() const;

  /// The listener gets each event once its track has settled, in the order of the frames, from inside the other calls.
  void listen(std::function<void(const CountEvent&)> listener);
  /// Settles the tracks that have counted, for when frames stop coming for a while.
  void settle();
  /// After the last frame: ends the missing tracks and settles the rest. The events then add up to `counts()`.
  void finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace detector
