#include "vision/postprocess.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <utility>

#include "base/memory.h"
#include "vision/box_tree.h"
#include "vision/masks.h"
#include "vision/nms.h"
#include "vision/places.h"
#include "vision/rotated_box.h"
#include "vision/thresholds.h"

namespace detector {
namespace {

void keep_classes(Candidates& candidates, const std::vector<int>& classes) {
  if (classes.empty()) return;
  std::vector<bool> wanted(candidates.classes);
  for (const int id : classes) wanted[id] = true;
  for (std::size_t i = 0; i < candidates.scores.size(); ++i) {
    if (!wanted[i % wanted.size()]) candidates.scores[i] = 0;
  }
}

// The back end has applied the lowest of the thresholds.
void apply_class_thresholds(Candidates& candidates, const DetectOptions& options) {
  if (options.class_thresholds.empty()) return;
  for (std::size_t i = 0; i < candidates.scores.size(); ++i) {
    float& score = candidates.scores[i];
    if (score > 0 && score <= threshold_of(options, static_cast<int>(i % candidates.classes))) score = 0;
  }
}

void keep_best_class(Candidates& candidates) {
  for (auto first = candidates.scores.begin(); first != candidates.scores.end(); first += candidates.classes) {
    const auto best = std::max_element(first, first + candidates.classes);
    std::fill(first, best, 0.0F);
    std::fill(best + 1, first + candidates.classes, 0.0F);
  }
}

// A size is an exponential, which a wild but finite value can send to infinity, and from there into JSON and NMS.
Box bounded(Box box) {
  constexpr float kFar = 1e9F;
  for (float* value : {&box.x, &box.y, &box.w, &box.h})
    *value = std::isnan(*value) ? 0 : std::clamp(*value, -kFar, kFar);
  return box;
}

void clip(Detection& detection) {
  detection.box = clipped(detection.box);
  for (Keypoint& point : detection.keypoints) point = {clipped(point.x), clipped(point.y), point.score};
}

// From fractions of the network's input to fractions of the picture.
Point in_picture(float x, float y, const PictureFrame& frame) {
  const Box box = bounded(undo_placement({x, y, 0, 0}, frame.placement, frame.input));
  return {box.x, box.y};
}

const float* extras_of(const Candidates& candidates, std::size_t box) {
  return candidates.extras.data() + box * static_cast<std::size_t>(candidates.extra_count);
}

// In pixels of the network's input.
std::vector<RotatedBox> rotated_boxes(const Candidates& candidates, const Shape& input) {
  const auto across = static_cast<float>(input.w);
  const auto down = static_cast<float>(input.h);
  std::vector<RotatedBox> rotated;
  for (std::size_t i = 0; i < candidates.boxes.size(); ++i) {
    const Box box = bounded(candidates.boxes[i].box);
    rotated.push_back({{box.x * across, box.y * down, box.w * across, box.h * down}, *extras_of(candidates, i)});
  }
  return rotated;
}

void add_corners(Detection& detection, const RotatedBox& rotated, const PictureFrame& frame) {
  for (const Point corner : corners_of(rotated)) {
    detection.corners.push_back(
        in_picture(corner.x / static_cast<float>(frame.input.w), corner.y / static_cast<float>(frame.input.h), frame));
  }
  detection.box = box_around(detection.corners);
}

void add_keypoints(Detection& detection, const float* values, const HeadFormula& head, const PictureFrame& frame) {
  for (int i = 0; i + head.keypoint_values <= head.extras; i += head.keypoint_values) {
    const Point point = in_picture(values[i], values[i + 1], frame);
    detection.keypoints.push_back({point.x, point.y, head.keypoint_values > 2 ? values[i + 2] : 1});
  }
}

void shift(Candidates& candidates, const std::vector<GridShift>& shifts, const HeadFormula& head) {
  for (std::size_t i = 0; i < candidates.boxes.size(); ++i) {
    Candidate& candidate = candidates.boxes[i];
    const GridShift& by = shifts.at(candidate.index);
    candidate.box.x += by.box.x;
    candidate.box.y += by.box.y;
    for (int value = 0; head.task == Task::pose && value < head.extras; value += head.keypoint_values) {
      candidates.extras[i * head.extras + value] += by.keypoints.x;
      candidates.extras[i * head.extras + value + 1] += by.keypoints.y;
    }
  }
}

// A detection, and its place among the candidates.
struct Survivor : Detection {
  std::size_t candidate = 0;
};

template <class Found>
void keep_best_scores(std::vector<Found>& detections, int most) {
  if (most == 0) return;
  std::vector<float> all;
  for (const Detection& detection : detections) {
    for (const ClassScore& score : detection.scores) all.push_back(score.confidence);
  }
  if (all.size() <= static_cast<std::size_t>(most)) return;
  std::nth_element(all.begin(), all.begin() + most - 1, all.end(), std::greater<>());
  const float least = all[most - 1];
  auto ties = std::count(all.begin(), all.begin() + most, least);  // So many of the scores equal to it may stay.
  const auto is_dropped = [&](const ClassScore& s) {
    return s.confidence < least || (s.confidence == least && ties-- <= 0);
  };
  for (Detection& detection : detections) {
    std::vector<ClassScore>& scores = detection.scores;
    scores.erase(std::remove_if(scores.begin(), scores.end(), is_dropped), scores.end());
  }
  const auto is_empty = [](const Detection& detection) { return detection.scores.empty(); };
  detections.erase(std::remove_if(detections.begin(), detections.end(), is_empty), detections.end());
}

void require_mask_memory(const std::vector<Survivor>& survivors, int width, int height) {
  constexpr double kWorthAsking = 256e6;  // Asking for the memory available is too slow for every frame.
  double pictures = 0;
  for (const Survivor& survivor : survivors) pictures += shared_area(edges_of(survivor.box), {0, 0, 1, 1});
  const double bytes = pictures * width * height;
  if (bytes > kWorthAsking) require_memory(bytes, "the masks");
}

}  // namespace

std::vector<Detection> Postprocessor::run(Candidates& candidates, int width, int height,
                                          const DetectOptions& options) const {
  const PictureFrame frame = {width, height, place_picture(width, height, input, preprocessing), input};
  if (!rules.grid_shifts.empty()) shift(candidates, rules.grid_shifts, head);
  const std::vector<RotatedBox> rotated =
      head.task == Task::obb ? rotated_boxes(candidates, input) : std::vector<RotatedBox>();
  for (Candidate& candidate : candidates.boxes) {
    candidate.box = bounded(undo_placement(candidate.box, frame.placement, input));
  }
  keep_classes(candidates, options.classes);
  apply_class_thresholds(candidates, options);
  const NmsOptions nms = {options.nms_kind.value_or(rules.nms_kind), rules.nms_beta, rules.nms_free ? 0 : options.nms,
                          options.agnostic_nms || rules.agnostic_nms};
  if (rules.nms_free && nms.agnostic) keep_best_class(candidates);

  const bool clips = rules.clip && head.task != Task::obb;
  std::vector<Survivor> survivors;
  for (const std::size_t box : zero_suppressed(candidates, nms, rotated)) {
    Survivor survivor = {detection_of(candidates, box), box};
    if (survivor.scores.empty() || is_ignored(clips ? clipped(survivor.box) : survivor.box, options)) continue;
    survivors.push_back(std::move(survivor));
  }
  if (!is_darknet_head(head.kind)) {
    std::sort(survivors.begin(), survivors.end(), [](const Survivor& a, const Survivor& b) {
      return a.confidence != b.confidence ? a.confidence > b.confidence : a.candidate < b.candidate;
    });
  }
  keep_best_scores(survivors, options.max_boxes.value_or(rules.max_boxes));

  const bool masks = head.task == Task::segment && options.masks;
  if (masks) require_mask_memory(survivors, width, height);
  std::vector<Detection> detections;
  detections.reserve(survivors.size());
  for (Survivor& survivor : survivors) {
    const float* extras = extras_of(candidates, survivor.candidate);
    if (masks) survivor.mask = decode_mask(candidates.prototypes, extras, survivor.box, frame);
    if (masks && survivor.mask.pixels.empty()) continue;
    if (head.task == Task::pose) add_keypoints(survivor, extras, head, frame);
    if (head.task == Task::obb) add_corners(survivor, rotated[survivor.candidate], frame);
    if (clips) clip(survivor);
    detections.push_back(std::move(static_cast<Detection&>(survivor)));
  }
  return detections;
}

void check_ignore_zones(const DetectOptions& options) {
  for (const std::vector<Point>& zone : options.ignore_zones) check_zone(zone, "an ignore zone");
}

bool is_ignored(const Box& box, const DetectOptions& options) {
  return std::any_of(options.ignore_zones.begin(), options.ignore_zones.end(), [&](const std::vector<Point>& zone) {
    return contains(zone, within_picture({box.x, box.y}));
  });
}

void keep_best(std::vector<Detection>& detections, int most) { keep_best_scores(detections, most); }

}  // namespace detector
