// Tracking and counting.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "detections.h"
#include "file_name.h"
#include "interpreter.h"
#include "io/events.h"
#include "io/place_text.h"
#include "io/tracker_file.h"
#include "points.h"
#include "vision/byte_track.h"
#include "vision/tallies.h"

namespace detector::python {
namespace {

using NamedPoints = std::pair<std::string, Points>;

NamedCounter counter_of(const std::vector<NamedPoints>& lines, const std::vector<NamedPoints>& zones) {
  std::vector<NamedLine> count_lines;
  std::vector<NamedZone> count_zones;
  for (const auto& [name, points] : lines) {
    const std::vector<Point> ends = from_pairs(points);
    count_lines.push_back({ends.at(0), ends.at(1), name});
  }
  for (const auto& [name, points] : zones) count_zones.push_back({from_pairs(points), name});
  io::check_place_names(count_lines, count_zones);
  return NamedCounter(count_lines, count_zones);
}

/// It keeps the GIL, which is all that guards it.
struct Tracking {
  Tracking(float threshold, const std::map<int, float>& class_thresholds, int max_missed,
           const std::vector<NamedPoints>& lines, const std::vector<NamedPoints>& zones,
           const std::optional<ByteTrackOptions>& byte_track)
      : tracker({threshold, max_missed}, class_thresholds), counter(counter_of(lines, zones)) {
    if (byte_track) byte_tracker.emplace(*byte_track);
    counter.listen([this](const CountEvent& event) { events.push_back(event); });
  }
  Tracking(const Tracking&) = delete;

  Detections update(const Detections& found, std::int64_t elapsed, const FileName& source, std::int64_t frame_id,
                    std::optional<double> time_ms, std::optional<double> unix_ms) {
    Tracks tracks = follow(found, elapsed);
    counter.update(tracks, {source.text, frame_id, time_ms, unix_ms});
    return {std::move(tracks.detections), found.width, found.height, std::move(tracks.ids), byte_tracker.has_value()};
  }

  Tracks follow(const Detections& found, std::int64_t elapsed) {
    return byte_tracker ? byte_tracker->update(found.detections, found.width, found.height)
                        : tracker.update(found.detections, elapsed);
  }

  nb::list take_events(io::EventWriter* file) {
    nb::list taken;
    for (const CountEvent& event : std::exchange(events, {})) {
      if (file != nullptr) file->add(event, counter.tallies());
      const FrameStamp& frame = event.frame;
      taken.append(nb::make_tuple(frame.unix_ms, frame.time_ms, FileName{frame.source}, frame.frame_id,
                                  io::place_name(event, counter.tallies()), io::event_name(event.kind), event.track_id,
                                  event.class_id, event.dwell_ms));
    }
    return taken;
  }

  void skip(std::int64_t frames) {
    for (; frames > 0; --frames) counter.update(follow({}, 1));
  }

  std::vector<std::pair<ClassCounts, ClassCounts>> counts() const {
    std::vector<std::pair<ClassCounts, ClassCounts>> all;
    for (const LineCounts& line : counter.counts().lines) all.emplace_back(line.forward, line.backward);
    for (const ZoneCounts& zone : counter.counts().zones) all.emplace_back(zone.inside, zone.entered);
    return all;
  }

  Tracker tracker;
  std::optional<ByteTracker> byte_tracker;  ///< If there is one, it takes the place of `tracker`.
  NamedCounter counter;
  std::vector<CountEvent> events;
};

}  // namespace

void bind_tracking(nb::module_& module) {
  nb::class_<io::EventWriter>(module, "EventWriter")
      .def("__init__",
           [](io::EventWriter* self, const FileName& path, const std::vector<std::string>& names, bool live) {
             const WithoutGil released;  // Opening a pipe waits for its reader.
             new (self) io::EventWriter(path.path(), names, {live, false, false, log_to_python});
           })
      .def("finish", &io::EventWriter::finish);
  module.def("check_events_name", [](const FileName& path) { io::check_events_name(path.path()); });
  nb::class_<ByteTrackOptions>(module, "ByteTrackOptions")
      .def(nb::init<>())
      .def_rw("buffer", &ByteTrackOptions::buffer)
      .def("values", [](const ByteTrackOptions& self) {
        return std::tuple(self.high_threshold, self.low_threshold, self.new_threshold, self.buffer,
                          self.match_threshold, self.fuse_score);
      });
  module.def("read_tracker_file", [](const FileName& path) { return io::read_tracker_file(path.path()); });
  nb::class_<Tracking>(module, "Tracker")
      .def(nb::init<float, const std::map<int, float>&, int, const std::vector<NamedPoints>&,
                    const std::vector<NamedPoints>&, const std::optional<ByteTrackOptions>&>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("update", &Tracking::update, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none())
      .def("take_events", &Tracking::take_events, nb::arg().none())
      .def("finish", [](Tracking& self) { self.counter.finish(); })
      .def("visits", [](const Tracking& self) { return self.counter.visits(); })
      .def("skip", &Tracking::skip)
      .def("counts", &Tracking::counts)
      .def_prop_ro("is_idle", [](const Tracking& self) { return self.byte_tracker && self.byte_tracker->is_idle(); })
      .def_prop_ro("detection_threshold", [](const Tracking& self) { return self.tracker.detection_threshold(); });
}

}  // namespace detector::python
