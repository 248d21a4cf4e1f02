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

// A frame's stamp, which all that it has seen share, and its place among the updates.
struct Moment {
  std::int64_t update = 0;
  std::shared_ptr<const FrameStamp> frame;
};

std::optional<double> ms_between(const Moment& earlier, const Moment& later) {
  if (!earlier.frame->time_ms || !later.frame->time_ms) return std::nullopt;
  return *later.frame->time_ms - *earlier.frame->time_ms;
}

// Long enough for a passing object to show all its sides, and short enough for whoever waits for the event.
bool is_overdue(const Moment& since, const Moment& now) {
  constexpr double kSettleMs = 10'000;
  constexpr std::int64_t kSettleUpdates = 600;
  return ms_between(since, now).value_or(0) >= kSettleMs || now.update - since.update >= kSettleUpdates;
}

struct QueuedEvent {
  CountEvent event;
  bool first_visit = false;
  bool settled = false;
};

using EventQueue = std::multimap<std::pair<std::int64_t, std::int64_t>, QueuedEvent>;  // By update, then by track.

struct Visit {
  std::optional<Moment> inside_since;
  bool counted = false;
};

struct History {
  std::int64_t id = 0;
  Point centre;
  std::vector<int> passages;  // For each line, the sum of those since the centre was last clear of it.
  std::vector<Visit> visits;  // For each zone.
  Moment last_seen;
  int class_id = 0;
  bool settled = false;
  std::vector<QueuedEvent*> unsettled;
  Moment first_counted;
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
    visits_.resize(zones.size());
  }

  void update(const Tracks& tracks, const FrameStamp& frame) {
    if (tracks.ids.size() != tracks.detections.size() || tracks.classes.size() != tracks.detections.size()) {
      throw Error("the tracks do not have an id and a class for each detection", "pass what Tracker::update returned");
    }
    now_ = {now_.update + 1, std::make_shared<const FrameStamp>(frame)};
    for (ZoneCounts& zone : counts_.zones) zone.inside.clear();
    std::unordered_map<std::int64_t, History> kept;
    for (const std::int64_t id : tracks.missing) kept.insert(histories_.extract(id));
    for (std::size_t i = 0; i < tracks.ids.size(); ++i) {
      kept.insert(histories_.extract(tracks.ids[i]));
      follow(kept[tracks.ids[i]], tracks.ids[i], tracks.detections[i].box, tracks.classes[i]);
    }
    for (auto& [id, history] : histories_) end(history);
    histories_ = std::move(kept);

    // A missing track may yet prove to have left its zone in an earlier frame than the events that wait.
    std::int64_t complete = now_.update;
    for (auto& [id, history] : histories_) {
      if (!history.unsettled.empty() && is_overdue(history.first_counted, now_)) settle(history);
      const bool inside = std::any_of(history.visits.begin(), history.visits.end(),
                                      [](const Visit& visit) { return visit.inside_since.has_value(); });
      if (inside && !is_overdue(history.last_seen, now_)) complete = std::min(complete, history.last_seen.update);
    }
    release(complete);
  }

  void settle_all(bool end_missing) {
    for (auto& [id, history] : histories_) {
      if (end_missing && history.last_seen.update < now_.update) end(history);
      if (!history.unsettled.empty()) settle(history);
    }
    release(now_.update);
  }

  const Counts& counts() const { return counts_; }
  const std::vector<ClassCounts>& visits() const { return visits_; }
  void listen(std::function<void(const CountEvent&)> listener) { listener_ = std::move(listener); }

 private:
  void follow(History& history, std::int64_t id, const Box& box, int class_id) {
    const Point centre = within_picture({box.x, box.y});
    if (!history.last_seen.frame) {
      history.id = id;
      history.centre = centre;
      history.passages.resize(counts_.lines.size());
      history.visits.resize(counts_.zones.size());
    }
    history.last_seen = now_;
    if (!history.settled && history.class_id != class_id) change_class(history, class_id);
    cross_lines(history, {centre.x, centre.y, box.w, box.h});
    visit_zones(history, {centre.x, centre.y, box.w, box.h});
    history.centre = centre;
  }

  void cross_lines(History& history, const Box& box) {
    for (std::size_t i = 0; i < counts_.lines.size(); ++i) {
      const CountLine& line = counts_.lines[i].line;
      int& sum = history.passages[i];
      sum += passage(line, history.centre, {box.x, box.y});
      if (sum == 0 || distance_in_boxes(line, box) < kClearance) continue;
      const bool forward = std::exchange(sum, 0) > 0;
      const bool is_right = offset_from(line, {box.x, box.y}) > 0;
      if (forward == is_right) record(history, forward ? CountEvent::forward : CountEvent::backward, i);
    }
  }

  // A centre is in as soon as it is within, since a zone may be narrower than the clearance.
  void visit_zones(History& history, const Box& box) {
    for (std::size_t i = 0; i < counts_.zones.size(); ++i) {
      const CountZone& zone = counts_.zones[i].zone;
      const bool was_inside = history.visits[i].inside_since.has_value();
      const bool inside = contains(zone.corners, {box.x, box.y}) || (was_inside && !is_clear_of(zone, box));
      if (inside != was_inside) record(history, inside ? CountEvent::enter : CountEvent::leave, i);
      if (inside) ++counts_.zones[i].inside[history.class_id];
    }
  }

  // An event happens where its track was last seen.
  void record(History& history, CountEvent::Kind kind, std::size_t place) {
    const Moment& at = history.last_seen;
    QueuedEvent queued = {{kind, place, history.id, history.class_id, *at.frame, std::nullopt}, false, history.settled};
    if (kind == CountEvent::enter || kind == CountEvent::leave) {
      Visit& visit = history.visits[place];
      queued.first_visit = !std::exchange(visit.counted, true);
      if (visit.inside_since) queued.event.dwell_ms = ms_between(*visit.inside_since, at);
      visit.inside_since = kind == CountEvent::enter ? std::optional(at) : std::nullopt;
    }
    tally(queued, 1);
    QueuedEvent& stored = queue_.emplace(std::pair(at.update, history.id), std::move(queued))->second;
    if (history.settled) return;
    if (history.unsettled.empty()) history.first_counted = at;
    history.unsettled.push_back(&stored);
  }

  void tally(const QueuedEvent& queued, int step) {
    const CountEvent& event = queued.event;
    const auto add_to = [&](ClassCounts& counts) {
      if ((counts[event.class_id] += step) == 0) counts.erase(event.class_id);
    };
    if (event.kind == CountEvent::forward) add_to(counts_.lines[event.place].forward);
    if (event.kind == CountEvent::backward) add_to(counts_.lines[event.place].backward);
    if (event.kind == CountEvent::enter) add_to(visits_[event.place]);
    if (queued.first_visit) add_to(counts_.zones[event.place].entered);
  }

  void change_class(History& history, int class_id) {
    history.class_id = class_id;
    for (QueuedEvent* queued : history.unsettled) {
      tally(*queued, -1);
      queued->event.class_id = class_id;
      tally(*queued, 1);
    }
  }

  static void settle(History& history) {
    history.settled = true;
    for (QueuedEvent* queued : std::exchange(history.unsettled, {})) queued->settled = true;
  }

  void end(History& history) {
    settle(history);
    for (std::size_t i = 0; i < history.visits.size(); ++i) {
      if (history.visits[i].inside_since) record(history, CountEvent::leave, i);
    }
  }

  void release(std::int64_t last_update) {
    while (!queue_.empty() && queue_.begin()->second.settled && queue_.begin()->first.first <= last_update) {
      const auto node = queue_.extract(queue_.begin());
      if (listener_) listener_(node.mapped().event);
    }
  }

  Counts counts_;
  std::vector<ClassCounts> visits_;
  Moment now_;
  std::unordered_map<std::int64_t, History> histories_;
  EventQueue queue_;
  std::function<void(const CountEvent&)> listener_;
};

Counter::Counter(const std::vector<CountLine>& lines, const std::vector<CountZone>& zones)
    : state_(std::make_unique<State>(lines, zones)) {}
Counter::Counter(Counter&&) noexcept = default;
Counter& Counter::operator=(Counter&&) noexcept = default;
Counter::~Counter() = default;

const Counts& Counter::update(const Tracks& tracks, const FrameStamp& frame) {
  state_->update(tracks, frame);
  return counts();
}

const Counts& Counter::counts() const { return state_->counts(); }
const std::vector<ClassCounts>& Counter::visits() const { return state_->visits(); }

void Counter::listen(std::function<void(const CountEvent&)> listener) { state_->listen(std::move(listener)); }
void Counter::settle() { state_->settle_all(false); }
void Counter::finish() { state_->settle_all(true); }

}  // namespace detector
