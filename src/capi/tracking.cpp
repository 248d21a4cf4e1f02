// The C API's tracker.
#include "detector/tracking.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "capi/calls.h"

struct detector_tracker {
  detector::Tracker tracker;
  std::vector<detector_track> tracks;
  std::vector<std::int64_t> missing;
};

namespace detector::capi {
namespace {

constexpr detector_track_options kDefaults = DETECTOR_TRACK_OPTIONS_INIT;
static_assert(kDefaults.threshold == TrackOptions{}.threshold && kDefaults.max_missed == TrackOptions{}.max_missed);

bool has_box(const detector_detection& row, const Box& box) {
  return row.x == box.x && row.y == box.y && row.w == box.w && row.h == box.h;
}

/// Joins the rows that C has for the classes of one box.
std::vector<Detection> objects_of(const detector_detection* rows, std::size_t count) {
  std::vector<Detection> objects;
  for (std::size_t i = 0; i < count; ++i) {
    const detector_detection& row = required(rows, "detections")[i];
    if (row.class_id < 0 || !std::isfinite(row.confidence)) {
      throw BadArgument(concat("detection ", i, " has a negative class, or a confidence that is not finite"));
    }
    if (objects.empty() || !has_box(row, objects.back().box)) {
      objects.push_back({{row.x, row.y, row.w, row.h}, row.confidence, row.class_id, row.confidence, {}});
    }
    Detection& object = objects.back();
    object.scores.push_back({row.class_id, row.confidence});
    if (row.confidence <= object.confidence) continue;
    object.class_id = row.class_id;
    object.objectness = object.confidence = row.confidence;
  }
  return objects;
}

const std::vector<detector_track>& update(detector_tracker& state, const detector_detection* rows, std::size_t count,
                                          std::int64_t elapsed) {
  Tracks tracks = state.tracker.update(objects_of(rows, count), elapsed);
  state.missing = std::move(tracks.missing);
  state.tracks.clear();
  const detector_detection* row = rows;  // The tracker keeps the order, so each search goes on from the last.
  for (std::size_t i = 0; i < tracks.ids.size(); ++i, ++row) {
    const Detection& object = tracks.detections[i];
    row = std::find_if(row, rows + count, [&](const detector_detection& other) {
      return has_box(other, object.box) && other.class_id == object.class_id && other.confidence == object.confidence;
    });
    state.tracks.push_back({tracks.ids[i], static_cast<std::size_t>(row - rows), *row, tracks.classes[i]});
  }
  return state.tracks;
}

}  // namespace
}  // namespace detector::capi

namespace capi = detector::capi;
using capi::required;

detector_status detector_tracker_open(const detector_track_options* options, detector_tracker** tracker,
                                      detector_error* error) {
  return capi::attempt(error, [&] {
    *required(tracker, "tracker") = nullptr;
    const detector_track_options given = capi::checked_options(options, capi::kDefaults);
    *tracker = new detector_tracker{detector::Tracker({given.threshold, given.max_missed}), {}, {}};
  });
}

void detector_tracker_free(detector_tracker* tracker) { delete tracker; }

float detector_tracker_detection_threshold(const detector_tracker* tracker) {
  return tracker == nullptr ? 0 : tracker->tracker.detection_threshold();
}

detector_status detector_tracker_update(detector_tracker* tracker, const detector_detection* detections, size_t count,
                                        int64_t elapsed, const detector_track** tracks, size_t* track_count,
                                        detector_error* error) {
  return capi::give_array(
      tracks, "tracks", track_count,
      error, [&]() -> auto& { return capi::update(*required(tracker, "tracker"), detections, count, elapsed); });
}

detector_status detector_tracker_missing(const detector_tracker* tracker, const int64_t** ids, size_t* count,
                                         detector_error* error) {
  return capi::give_array(
      ids, "ids", count, error, [&]() -> auto& { return required(tracker, "tracker")->missing; });
}
