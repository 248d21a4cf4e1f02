#include <algorithm>
#include <map>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "detector/context.h"
#include "detector/tracking.h"
#include "vision/assignment.h"
#include "vision/box_filter.h"
#include "vision/box_tree.h"
#include "vision/class_votes.h"
#include "vision/nms.h"
#include "vision/thresholds.h"

namespace detector {
namespace {

// The least IoU between a prediction and its box.
constexpr float kStrongOverlap = 0.2F;
constexpr float kWeakOverlap = 0.4F;
constexpr float kOtherClassOverlap = 0.5F;
constexpr float kWidenedOverlap = 0.3F;

constexpr float kWidenedLikeness = 0.6F;  // Where the place is in doubt, the size must fit: the IoU on one centre.
constexpr float kOtherClassWeight = 0.7F;

constexpr float kTwinOverlap = 0.7F;  // Above it, boxes of two classes are one object that NMS left twice.
constexpr float kSureScore = 0.6F;    // Such a box is shown at once, without waiting for a second.

struct Track {
  BoxFilter filter;
  std::int64_t id = 0;  // 0 until it is first shown.
  int missed = 0;
  int detection = -1;  // In the current frame.
  ClassVotes votes;
};

enum class Stage {
  strong,  // The tracks that have been shown, and the boxes above the threshold.
  weak,    // The rest of those tracks, and the weak boxes.
  widened  // All tracks left and the strong boxes left, both widened by the doubt about the track's place.
};

Box widened(const Box& box, float factor) { return {box.x, box.y, box.w * factor, box.h * factor}; }

struct TrackRules : TrackOptions {
  std::map<int, float> class_thresholds;
};

bool has_class(const Detection& detection, int class_id) {
  return std::any_of(detection.scores.begin(), detection.scores.end(),
                     [&](const ClassScore& score) { return score.class_id == class_id; });
}

bool is_strong(const Detection& detection, const TrackRules& options) {
  return detection.confidence > threshold_of(options, detection.class_id);
}

// A box's best class may miss its threshold while a weaker one exceeds its own. The box is then of the weaker class.
std::vector<Detection> with_strong_classes_first(std::vector<Detection> detections, const TrackRules& options) {
  for (Detection& detection : detections) {
    for (const ClassScore& score : detection.scores) {
      if (score.confidence <= threshold_of(options, score.class_id)) continue;
      if (is_strong(detection, options) && score.confidence <= detection.confidence) continue;
      detection.class_id = score.class_id;
      detection.confidence = score.confidence;
    }
  }
  return detections;
}

// The detections of one frame, and which are spoken for.
class Frame {
 public:
  Frame(const std::vector<Detection>& detections, const TrackRules& options)
      : detections_(detections), options_(options), tree_(boxes_of(detections)), free_(detections.size()) {
    for (std::size_t i = 0; i < detections.size(); ++i) free_[i] = is_usable(detections[i].box) && !has_surer_twin(i);
  }

  bool is_free(std::size_t i, bool strong) const { return free_[i] && is_strong(detections_[i], options_) == strong; }

  void match(std::vector<Track>& tracks, Stage stage) {
    std::vector<std::vector<WeightedEdge>> edges(tracks.size());
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      if (tracks[i].detection < 0 && (tracks[i].id != 0 || stage == Stage::widened))
        edges[i] = candidates_for(tracks[i], stage);
    }
    const std::vector<int> chosen = best_assignment(edges, static_cast<int>(detections_.size()));
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      if (chosen[i] < 0) continue;
      tracks[i].detection = chosen[i];
      free_[chosen[i]] = false;
    }
  }

 private:
  static std::vector<Box> boxes_of(const std::vector<Detection>& detections) {
    std::vector<Box> boxes;
    for (const Detection& detection : detections) boxes.push_back(detection.box);
    return boxes;
  }

  bool has_surer_twin(std::size_t index) const {
    const Detection& own = detections_[index];
    bool found = false;
    tree_.visit_near(own.box, kTwinOverlap, [&](std::size_t i) {
      const Detection& other = detections_[i];
      const bool surer = std::tuple(is_strong(other, options_), other.confidence, index) >
                         std::tuple(is_strong(own, options_), own.confidence, i);
      found = found || (surer && other.class_id != own.class_id && iou(own.box, other.box) > kTwinOverlap);
    });
    return found;
  }

  std::vector<WeightedEdge> candidates_for(const Track& track, Stage stage) const {
    constexpr float kMostWidening = 3;
    constexpr std::size_t kMostCandidates = 16;  // Bounds the assignment's work in a heap of boxes.
    const bool wide = stage == Stage::widened;
    const float factor = wide ? std::min(1 + 6 * track.filter.doubt(), kMostWidening) : 1;
    const float least = wide ? kWidenedOverlap : stage == Stage::weak ? kWeakOverlap : kStrongOverlap;
    const Box plain = track.filter.box();
    const Box expected = widened(plain, factor);
    std::vector<WeightedEdge> candidates;
    tree_.visit_near(expected, wide ? 0 : least, [&](std::size_t i) {
      if (!is_free(i, stage != Stage::weak)) return;
      const Detection& detection = detections_[i];
      const bool same_class = has_class(detection, track.votes.leader());
      if (!same_class && !(iou(plain, detection.box) > kOtherClassOverlap)) return;
      const float overlap = iou(expected, widened(detection.box, factor));
      const float likeness = iou({0, 0, plain.w, plain.h}, {0, 0, detection.box.w, detection.box.h});
      if (!(overlap > least) || (wide && !(likeness > kWidenedLikeness))) return;
      candidates.push_back({static_cast<int>(i), overlap * likeness * (same_class ? 1.0F : kOtherClassWeight)});
    });
    if (candidates.size() > kMostCandidates) {
      std::partial_sort(candidates.begin(), candidates.begin() + kMostCandidates, candidates.end(),
                        [](const WeightedEdge& a, const WeightedEdge& b) {
                          return a.weight != b.weight ? a.weight > b.weight : a.column < b.column;
                        });
      return {candidates.begin(), candidates.begin() + kMostCandidates};
    }
    return candidates;
  }

  const std::vector<Detection>& detections_;
  const TrackRules& options_;
  BoxTree tree_;
  std::vector<bool> free_;
};

Detection without_weak_classes(Detection detection, const TrackRules& options) {
  std::vector<ClassScore>& scores = detection.scores;
  const auto is_weak = [&](const ClassScore& s) {
    return s.confidence <= threshold_of(options, s.class_id) && s.class_id != detection.class_id;
  };
  scores.erase(std::remove_if(scores.begin(), scores.end(), is_weak), scores.end());
  return detection;
}

}  // namespace

class Tracker::State {
 public:
  explicit State(const TrackRules& options) : options_(options) {
    if (options.threshold == kModelDefault) {
      throw Error("a tracker has no model whose threshold it could take", "give it ModelInfo::threshold");
    }
    check_thresholds(options);
    if (options.max_missed < 0) {
      throw Error(concat("the number of frames that a track may miss is ", options.max_missed), "give 0 or more");
    }
  }

  float detection_threshold() const { return std::min(0.1F, lowest_threshold(options_) / 2); }

  Tracks update(const std::vector<Detection>& detections, std::int64_t elapsed) {
    if (options_.class_thresholds.empty()) return advance(detections, elapsed);
    return advance(with_strong_classes_first(detections, options_), elapsed);
  }

 private:
  Tracks advance(const std::vector<Detection>& detections, std::int64_t elapsed) {
    constexpr std::int64_t kLongestPrediction = 1000;
    const auto frames = static_cast<double>(std::clamp<std::int64_t>(elapsed, 1, kLongestPrediction));
    for (Track& track : tracks_) {
      track.filter.predict(frames);
      track.detection = -1;
    }
    Frame frame(detections, options_);
    for (const Stage stage : {Stage::strong, Stage::weak, Stage::widened}) frame.match(tracks_, stage);
    follow(detections);
    for (std::size_t i = 0; i < detections.size(); ++i) {
      if (frame.is_free(i, true)) start(detections[i], i);
    }
    is_first_frame_ = false;
    return report(detections);
  }

  void follow(const std::vector<Detection>& detections) {
    for (Track& track : tracks_) {
      if (track.detection < 0) {
        ++track.missed;
        track.filter.hold_size();
        continue;
      }
      track.missed = 0;
      track.filter.correct(detections[track.detection].box);
      track.votes.add(detections[track.detection]);
      if (track.id == 0) track.id = ++last_id_;
    }
    const auto is_over = [&](const Track& track) { return track.missed > (track.id == 0 ? 1 : options_.max_missed); };
    tracks_.erase(std::remove_if(tracks_.begin(), tracks_.end(), is_over), tracks_.end());
  }

  void start(const Detection& detection, std::size_t index) {
    const std::int64_t id = is_first_frame_ || detection.confidence > kSureScore ? ++last_id_ : 0;
    tracks_.push_back({BoxFilter(detection.box), id, 0, static_cast<int>(index), ClassVotes(detection)});
  }

  Tracks report(const std::vector<Detection>& detections) const {
    Tracks result;
    std::vector<const Track*> owners(detections.size());
    for (const Track& track : tracks_) {
      if (track.id == 0) continue;
      if (track.detection < 0) {
        result.missing.push_back(track.id);
      } else {
        owners[track.detection] = &track;
      }
    }
    for (std::size_t i = 0; i < detections.size(); ++i) {
      if (owners[i] == nullptr) continue;
      result.detections.push_back(without_weak_classes(detections[i], options_));
      result.ids.push_back(owners[i]->id);
      result.classes.push_back(owners[i]->votes.leader());
    }
    return result;
  }

  TrackRules options_;
  std::vector<Track> tracks_;
  std::int64_t last_id_ = 0;
  bool is_first_frame_ = true;
};

Tracker::Tracker(const TrackOptions& options) : Tracker(options, {}) {}
Tracker::Tracker(const TrackOptions& options, const std::map<int, float>& class_thresholds)
    : state_(std::make_unique<State>(TrackRules{options, class_thresholds})) {}
Tracker::Tracker(Tracker&&) noexcept = default;
Tracker& Tracker::operator=(Tracker&&) noexcept = default;
Tracker::~Tracker() = default;

float Tracker::detection_threshold() const { return state_->detection_threshold(); }

Tracks Tracker::update(const std::vector<Detection>& detections, std::int64_t elapsed) {
  return state_->update(detections, elapsed);
}

}  // namespace detector
