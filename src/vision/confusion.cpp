#include "vision/confusion.h"

#include <algorithm>
#include <functional>
#include <tuple>

#include "vision/box_tree.h"
#include "vision/nms.h"

namespace detector {

void add_confusion(const std::vector<Detection>& detections, const std::vector<Truth>& truths, float iou_threshold,
                   float score_threshold, Confusion& confusion) {
  const BoxTree tree(boxes_of(truths));
  std::vector<std::tuple<bool, float, std::size_t, std::size_t>> pairs;
  std::vector<bool> box_free(detections.size());
  for (std::size_t box = 0; box < detections.size(); ++box) {
    const Detection& detection = detections[box];
    box_free[box] = detection.confidence > score_threshold;
    if (!box_free[box]) continue;
    tree.visit_near(detection.box, iou_threshold, [&](std::size_t truth) {
      const float overlap = iou(detection.box, truths[truth].box);
      if (overlap > iou_threshold)
        pairs.emplace_back(truths[truth].class_id == detection.class_id, overlap, box, truth);
    });
  }
  std::sort(pairs.begin(), pairs.end(), std::greater<>());

  std::vector<bool> truth_free(truths.size(), true);
  for (const auto& [same_class, overlap, box, truth] : pairs) {
    if (!box_free[box] || !truth_free[truth]) continue;
    box_free[box] = false;
    truth_free[truth] = false;
    if (!truths[truth].difficult) ++confusion[{truths[truth].class_id, detections[box].class_id}];
  }
  for (std::size_t box = 0; box < detections.size(); ++box) {
    if (box_free[box]) ++confusion[{kNothing, detections[box].class_id}];
  }
  for (std::size_t truth = 0; truth < truths.size(); ++truth) {
    if (truth_free[truth] && !truths[truth].difficult) ++confusion[{truths[truth].class_id, kNothing}];
  }
}

}  // namespace detector
