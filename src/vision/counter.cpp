#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "detector/tracking.h"
#include "vision/places.h"

namespace detector {
namespace {

// How far a centre must get beyond a line or a border, in sizes of its box. Detectors tremble by about a third of it.
constexpr float kClearance = 0.15F;

float offset_from(const CountLine& line, Point p) { return offset_from(line.from, line.to, p); }

float distance_in_boxes(const CountLine& line, const Box& box) {
  const double x = (static_cast<double>(line.from.x) - box.x) / box.w;
  const double y = (static_cast<double>(line.from.y) - box.y) / box.h;
  const double dx = (static_cast<double>(line.to.x) - line.from.x) / box.w;
  const double dy = (static_cast<double>(line.to.y) - line.from.y) / box.h;
  const double length = dx * dx + dy * dy;
  const double along = length > 0 ? std::clamp(-(x * dx + y * dy) / length, 0.0, 1.0) : 0;
  return static_cast<float>(std::hypot(x + along * dx, y + along * dy));
}

// +1 if the step passes through the line forward, -1 if backward, 0 if it does not reach it or passes beside it.
int passage(const CountLine& line, Point before, Point after) {
  const bool ends_right = offset_from(line, after) > 0;
  if ((offset_from(line, before) > 0) == ends_right) return 0;
  const CountLine step = {before, after};
  if (offset_from(step, line.from) * offset_from(step, line.to) > 0) return 0;
  return ends_right ? 1 : -1;
}

bool is_clear_of(const CountZone& zone, const Box& box) {
  for (std::size_t i = 0; i < zone.corners.size(); ++i) {
    if (distance_in_boxes({zone.corners[i], zone.corners[(i + 1) % zone.corners.size()]}, box) < kClearance)
      return false;
  }
  return true;
}

struct Visit {
  bool inside = false;
  bool counted = false;
};

struct History {
  Point centre;
  std::vector<int> passages;  // For each line, the sum of those since the centre was last clear of it.
  std::vector<Visit> visits;  // For each zone.
};

}  // namespace

class Counter::State {
 public:
  State(const std::vector<CountLine>& lines, const std::vector<CountZone>& zones) {
    for (const CountLine& line : lines) {
      check_line(line.from, line.to, concat("line ", counts_.lines.size() + 1));
      counts_.lines.push_back({line, {}, {}});
    }
    for (const CountZone& zone : zones) {
      check_zone(zone.corners, concat("zone ", counts_.zones.size() + 1));
      counts_.zones.push_back({zone, {}, {}});
    }
  }

  void update(const Tracks& tracks) {
    if (tracks.ids.size() != tracks.detections.size() || tracks.classes.size() != tracks.detections.size()) {
      throw Error("the tracks do not have an id and a class for each detection", "pass what Tracker::update returned");
    }
    for (ZoneCounts& zone : counts_.zones) zone.inside.clear();
    std::unordered_map<std::int64_t, History> kept;
    for (const std::int64_t id : tracks.missing) kept.insert(histories_.extract(id));
    for (std::size_t i = 0; i < tracks.ids.size(); ++i) {
      const Box& box = tracks.detections[i].box;
      const Point centre = within_picture({box.x, box.y});
      const Box seen = {centre.x, centre.y, box.w, box.h};
      kept.insert(histories_.extract(tracks.ids[i]));
      const auto [entry, is_new] = kept.try_emplace(tracks.ids[i]);
      History& history = entry->second;
      if (is_new)
        history = {{seen.x, seen.y}, std::vector<int>(counts_.lines.size()), std::vector<Visit>(counts_.zones.size())};
      cross_lines(history, seen, tracks.classes[i]);
      visit_zones(history, seen, tracks.classes[i]);
      history.centre = {seen.x, seen.y};
    }
    histories_ = std::move(kept);
  }

  const Counts& counts() const { return counts_; }

 private:
  void cross_lines(History& history, const Box& box, int class_id) {
    for (std::size_t i = 0; i < counts_.lines.size(); ++i) {
      LineCounts& counts = counts_.lines[i];
      int& sum = history.passages[i];
      sum += passage(counts.line, history.centre, {box.x, box.y});
      if (sum == 0 || distance_in_boxes(counts.line, box) < kClearance) continue;
      const bool forward = std::exchange(sum, 0) > 0;
      const bool is_right = offset_from(counts.line, {box.x, box.y}) > 0;
      if (forward == is_right) ++(forward ? counts.forward : counts.backward)[class_id];
    }
  }

  // A centre is in as soon as it is within, since a zone may be narrower than the clearance.
  void visit_zones(History& history, const Box& box, int class_id) {
    for (std::size_t i = 0; i < counts_.zones.size(); ++i) {
      ZoneCounts& counts = counts_.zones[i];
      Visit& visit = history.visits[i];
      visit.inside = contains(counts.zone.corners, {box.x, box.y}) || (visit.inside && !is_clear_of(counts.zone, box));
      if (!visit.inside) continue;
      ++counts.inside[class_id];
      if (!std::exchange(visit.counted, true)) ++counts.entered[class_id];
    }
  }

  Counts counts_;
  std::unordered_map<std::int64_t, History> histories_;
};

Counter::Counter(const std::vector<CountLine>& lines, const std::vector<CountZone>& zones)
    : state_(std::make_unique<State>(lines, zones)) {}
Counter::Counter(Counter&&) noexcept = default;
Counter& Counter::operator=(Counter&&) noexcept = default;
Counter::~Counter() = default;

const Counts& Counter::update(const Tracks& tracks) {
  state_->update(tracks);
  return counts();
}

const Counts& Counter::counts() const { return state_->counts(); }

}  // namespace detector
