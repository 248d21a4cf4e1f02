// Each frame pairs tracks with boxes three times: confirmed tracks, lost ones too, with the strong boxes; the rest of
// those in sight with the weak boxes; and the last frame's new tracks with the strong boxes that are left. Which object
// gets which id, and the order of the results, follow from such details, so they must stay as Ultralytics has them.
#include "vision/byte_track.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include "vision/assignment.h"
#include "vision/box_tree.h"
#include "vision/class_votes.h"
#include "vision/nms.h"
#include "vision/rotated_box.h"

namespace detector {
namespace {

// The overlap to exceed.
constexpr float kWeakOverlap = 0.5F;
constexpr float kConfirmingOverlap = 0.3F;
constexpr float kDoubleOverlap = 0.85F;

// DeepSORT's Kalman filter, on a box's centre, aspect ratio and height. Each of the four changes at a steady rate and
// apart from the others, so each has a filter of 2×2. The noise is in proportion to the height, but for the ratio's.
class AspectFilter {
 public:
  explicit AspectFilter(const Box& box) {
    const std::array<double, 4> seen = measure(box);
    for (int i = 0; i < 4; ++i) {
      axes_[i] = {seen[i], 0, variance(i, 2 * kWander * box.h, kRatioWander), 0,
                  variance(i, 10 * kAcceleration * box.h, kRatioAcceleration)};
    }
  }

  void predict() {
    const double height = axes_[kHeight].value;
    for (int i = 0; i < 4; ++i) {
      Axis& axis = axes_[i];
      axis.value += axis.rate;
      axis.value_variance += 2 * axis.covariance + axis.rate_variance + variance(i, kWander * height, kRatioWander);
      axis.covariance += axis.rate_variance;
      axis.rate_variance += variance(i, kAcceleration * height, kRatioAcceleration);
    }
  }

  void correct(const Box& box) {
    const std::array<double, 4> seen = measure(box);
    const double height = axes_[kHeight].value;
    for (int i = 0; i < 4; ++i) {
      Axis& axis = axes_[i];
      const double total = axis.value_variance + variance(i, kDetectorNoise * height, kRatioDetectorNoise);
      const double value_gain = axis.value_variance / total;
      const double rate_gain = axis.covariance / total;
      const double surprise = seen[i] - axis.value;
      axis = {axis.value + value_gain * surprise, axis.rate + rate_gain * surprise,
              axis.value_variance * (1 - value_gain), axis.covariance * (1 - value_gain),
              axis.rate_variance - rate_gain * axis.covariance};
    }
  }

  void hold_height() { axes_[kHeight].rate = 0; }

  Box box() const {
    const auto at = [&](int i) { return static_cast<float>(axes_[i].value); };
    return {at(0), at(1), at(kRatio) * at(kHeight), at(kHeight)};
  }

 private:
  static constexpr int kRatio = 2;
  static constexpr int kHeight = 3;
  // Standard deviations, for one frame.
  static constexpr double kDetectorNoise = 1.0 / 20;
  static constexpr double kWander = 1.0 / 20;
  static constexpr double kAcceleration = 1.0 / 160;
  static constexpr double kRatioDetectorNoise = 0.1;
  static constexpr double kRatioWander = 0.01;
  static constexpr double kRatioAcceleration = 1e-5;

  struct Axis {
    double value, rate, value_variance, covariance, rate_variance;
  };

  static std::array<double, 4> measure(const Box& box) { return {box.x, box.y, 1.0 * box.w / box.h, box.h}; }
  static double variance(int axis, double of_length, double of_ratio) {
    return axis == kRatio ? of_ratio * of_ratio : of_length * of_length;
  }

  std::array<Axis, 4> axes_ = {};
};

// Where an object is, in pixels. A rotated box has an angle, and its longer side is its width.
struct Place {
  Box box;
  std::optional<float> angle;

  BoxGaussian gaussian() const { return gaussian_of({box, angle.value_or(0)}); }
  float overlap(const Place& other) const {
    return angle ? prob_iou(gaussian(), other.gaussian()) : iou(box, other.box);
  }
  // Places whose overlap exceeds `least` have reaches that meet.
  Box reach(float least) const { return angle ? prob_iou_reach(gaussian(), std::max(least, 1e-6F)) : box; }
};

// Calls `visit` with the indices and the overlap of each pair that overlaps by more than `least`.
template <class Visit>
void visit_pairs(const std::vector<Place>& rows, const std::vector<Place>& columns, float least, const Visit& visit) {
  std::vector<Box> reaches;
  for (const Place& place : columns) reaches.push_back(place.reach(least));
  const BoxTree tree(reaches);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    tree.visit_near(rows[row].reach(least), rows[row].angle ? 0 : least, [&](std::size_t column) {
      if (const float overlap = rows[row].overlap(columns[column]); overlap > least) visit(row, column, overlap);
    });
  }
}

Box scaled(const Box& box, float across, float down) {
  return {box.x * across, box.y * down, box.w * across, box.h * down};
}

// One class of one detection.
struct Observation {
  const Detection* detection;
  ClassScore score;
  Place place;
  bool is_free = true;
};

// In the order that the tracks have after an update.
enum class Status { followed, started, found_again, still_lost, just_lost, ended };

}  // namespace

struct ByteTracker::Track {
  AspectFilter filter;
  std::optional<float> angle;
  ClassVotes votes;
  std::int64_t id;
  std::int64_t first_frame;
  std::int64_t last_frame;
  bool is_confirmed;
  Status status = Status::started;
  // It has outlived the buffer. It may be found in one more frame, but from then on it ends when it is not found.
  bool is_expired = false;
  std::optional<Detection> seen = {};  // During an update, what it was paired with.

  bool is_lost() const { return status >= Status::still_lost; }
  std::int64_t age() const { return last_frame - first_frame; }
  Place place() const { return {filter.box(), angle}; }
};

// The boxes of one picture, the surest first, and the way between its fractions and its pixels.
class ByteTracker::Frame {
 public:
  Frame(const std::vector<Detection>& detections, int width, int height)
      : width_(static_cast<float>(width)), height_(static_cast<float>(height)) {
    for (const Detection& detection : detections) {
      const Place place = place_of(detection);
      if (!is_usable(place.box)) continue;
      for (const ClassScore& score : detection.scores) observations.push_back({&detection, score, place});
    }
    std::stable_sort(observations.begin(), observations.end(), [](const Observation& a, const Observation& b) {
      return a.score.confidence > b.score.confidence;
    });
  }

  // Pairs the free tracks and boxes that pass the two tests, for the greatest sum of overlaps beyond `least`.
  template <class TrackTest, class ScoreTest>
  void pair(std::vector<Track>& tracks, const TrackTest& takes_part, const ScoreTest& fits, float least, bool fuse) {
    std::vector<Track*> rows;
    std::vector<Observation*> columns;
    std::vector<Place> expected;
    std::vector<Place> found;
    for (Track& track : tracks) {
      if (track.seen || !takes_part(track)) continue;
      rows.push_back(&track);
      expected.push_back(track.place());
    }
    for (Observation& observation : observations) {
      if (!observation.is_free || !fits(observation.score.confidence)) continue;
      columns.push_back(&observation);
      found.push_back(observation.place);
    }
    std::vector<std::vector<WeightedEdge>> edges(rows.size());
    visit_pairs(expected, found, least, [&](std::size_t row, std::size_t column, float overlap) {
      const float gain = overlap * (fuse ? columns[column]->score.confidence : 1) - least;
      if (gain > 0) edges[row].push_back({static_cast<int>(column), gain});
    });
    const std::vector<int> chosen = best_assignment(edges, static_cast<int>(columns.size()));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (chosen[row] < 0) continue;
      Observation& observation = *columns[chosen[row]];
      rows[row]->filter.correct(observation.place.box);
      rows[row]->angle = observation.place.angle;
      rows[row]->seen = take(observation);
    }
  }

  static Detection take(Observation& observation) {
    observation.is_free = false;
    Detection detection = *observation.detection;
    detection.scores = {observation.score};
    detection.class_id = observation.score.class_id;
    detection.confidence = observation.score.confidence;
    return detection;
  }

  Detection moved_to(const Place& place, Detection detection) const {
    if (!place.angle) {
      detection.box = clipped(scaled(place.box, 1 / width_, 1 / height_));
      return detection;
    }
    detection.corners = corners_of({place.box, *place.angle});
    for (Point& corner : detection.corners) corner = {corner.x / width_, corner.y / height_};
    detection.box = box_around(detection.corners);
    return detection;
  }

  std::vector<Observation> observations;

 private:
  Place place_of(const Detection& detection) const {
    if (detection.corners.empty()) return {scaled(clipped(detection.box), width_, height_), std::nullopt};
    const auto side = [&](std::size_t from) {
      const Point a = detection.corners.at(from);
      const Point b = detection.corners.at(from + 1);
      return Point{(b.x - a.x) * width_, (b.y - a.y) * height_};
    };
    const auto length = [](Point p) { return std::hypot(p.x, p.y); };
    Point along = side(0);
    Point across = side(1);
    if (length(along) < length(across)) std::swap(along, across);
    return {{detection.box.x * width_, detection.box.y * height_, length(along), length(across)},
            std::atan2(along.y, along.x)};
  }

  float width_;
  float height_;
};

ByteTracker::ByteTracker(const ByteTrackOptions& options) : options_(options) {}
ByteTracker::~ByteTracker() = default;

Tracks ByteTracker::update(const std::vector<Detection>& detections, int width, int height) {
  ++frame_;
  for (Track& track : tracks_) {
    if (track.is_lost()) track.filter.hold_height();
    if (track.is_confirmed) track.filter.predict();
  }

  Frame frame(detections, width, height);
  const auto is_strong = [&](float score) { return score >= options_.high_threshold; };
  const auto is_weak = [&](float score) { return score > options_.low_threshold && !is_strong(score); };
  const auto is_confirmed = [](const Track& track) { return track.is_confirmed; };
  const auto was_shown = [](const Track& track) { return track.is_confirmed && !track.is_lost(); };
  frame.pair(tracks_, is_confirmed, is_strong, 1 - options_.match_threshold, options_.fuse_score);
  frame.pair(tracks_, was_shown, is_weak, kWeakOverlap, false);
  frame.pair(tracks_, std::not_fn(is_confirmed), is_strong, kConfirmingOverlap, options_.fuse_score);

  for (Track& track : tracks_) {
    if (track.seen) {
      track.status = track.is_lost() ? Status::found_again : Status::followed;
      track.is_confirmed = true;
      track.last_frame = frame_;
      track.votes.add(*track.seen);
    } else if (!track.is_confirmed || track.is_expired) {
      track.status = Status::ended;
    } else {
      track.is_expired = track.is_lost() && frame_ - track.last_frame > options_.buffer;
      track.status = track.is_lost() ? Status::still_lost : Status::just_lost;
    }
  }
  for (Observation& observation : frame.observations) {
    if (!observation.is_free ||
        observation.score.confidence < std::max(options_.high_threshold, options_.new_threshold))
      continue;
    Detection first = Frame::take(observation);
    const auto& [box, angle] = observation.place;
    tracks_.push_back({AspectFilter(box), angle, ClassVotes(first), ++last_id_, frame_, frame_, frame_ == 1});
    if (frame_ == 1) tracks_.back().seen = std::move(first);
  }
  tidy();
  drop_doubles();

  Tracks result;
  for (Track& track : tracks_) {
    if (track.is_lost()) result.missing.push_back(track.id);
    if (!track.seen) continue;
    result.detections.push_back(frame.moved_to(track.place(), *std::exchange(track.seen, std::nullopt)));
    result.ids.push_back(track.id);
    result.classes.push_back(track.votes.leader());
  }
  return result;
}

bool ByteTracker::is_idle() const { return tracks_.empty() || tracks_.front().is_lost(); }

// Puts the tracks in order, and forgets those that have ended.
void ByteTracker::tidy() {
  std::stable_sort(tracks_.begin(), tracks_.end(), [](const Track& a, const Track& b) { return a.status < b.status; });
  while (!tracks_.empty() && tracks_.back().status == Status::ended) tracks_.pop_back();
}

// A track in sight and a lost one in the same place are one object. The older stays, and in a tie the lost one.
void ByteTracker::drop_doubles() {
  std::vector<Place> in_sight;
  std::vector<Place> lost;
  for (const Track& track : tracks_) (track.is_lost() ? lost : in_sight).push_back(track.place());
  visit_pairs(in_sight, lost, kDoubleOverlap, [&](std::size_t row, std::size_t column, float /*overlap*/) {
    Track& here = tracks_[row];
    Track& gone = tracks_[in_sight.size() + column];
    (here.age() > gone.age() ? gone : here).status = Status::ended;
  });
  tidy();
}

}  // namespace detector
