// Tracking and counting.
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "detections.h"
#include "detector/tracking.h"

namespace detector::python {
namespace {

using Points = std::vector<std::pair<float, float>>;

CountZone zone_of(const Points& points) {
  CountZone zone;
  for (const auto& [x, y] : points) zone.corners.push_back({x, y});
  return zone;
}

CountLine line_of(const Points& points) {
  const std::vector<Point> ends = zone_of(points).corners;
  return {ends.at(0), ends.at(1)};
}

Counter counter_of(const std::vector<Points>& lines, const std::vector<Points>& zones) {
  std::vector<CountLine> count_lines;
  std::vector<CountZone> count_zones;
  for (const Points& points : lines) count_lines.push_back(line_of(points));
  for (const Points& points : zones) count_zones.push_back(zone_of(points));
  return Counter(count_lines, count_zones);
}

/// It keeps the GIL, which is all that guards it.
struct Tracking {
  Tracking(float threshold, int max_missed, const std::vector<Points>& lines, const std::vector<Points>& zones)
      : tracker({threshold, max_missed}), counter(counter_of(lines, zones)) {}
  Tracking(const Tracking&) = delete;

  Detections update(const Detections& found, std::int64_t elapsed) {
    Tracks tracks = tracker.update(found.detections, elapsed);
    counter.update(tracks);
    return {std::move(tracks.detections), found.width, found.height, std::move(tracks.ids)};
  }

  void skip(std::int64_t frames) {
    for (; frames > 0; --frames) counter.update(tracker.update({}));
  }

  std::vector<std::pair<ClassCounts, ClassCounts>> counts() const {
    std::vector<std::pair<ClassCounts, ClassCounts>> all;
    for (const LineCounts& line : counter.counts().lines) all.emplace_back(line.forward, line.backward);
    for (const ZoneCounts& zone : counter.counts().zones) all.emplace_back(zone.inside, zone.entered);
    return all;
  }

  Tracker tracker;
  Counter counter;
};

}  // namespace

void bind_tracking(nb::module_& module) {
  nb::class_<Tracking>(module, "Tracker")
      .def(nb::init<float, int, const std::vector<Points>&, const std::vector<Points>&>())
      .def("update", &Tracking::update)
      .def("skip", &Tracking::skip)
      .def("counts", &Tracking::counts)
      .def_prop_ro("detection_threshold", [](const Tracking& self) { return self.tracker.detection_threshold(); });
}

}  // namespace detector::python
