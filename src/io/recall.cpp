#include "io/recall.h"

#include <algorithm>
#include <vector>

#include "vision/box_tree.h"
#include "vision/nms.h"

namespace detector::io {
namespace {

constexpr float kLeastObjectness = 0.001F;
constexpr float kSuppression = 0.4F;
constexpr float kFoundOverlap = 0.5F;

std::vector<Box> proposals_of(const std::vector<Detection>& detections) {
  Candidates candidates;
  candidates.reset(1);
  for (const Detection& detection : detections) {
    if (detection.objectness <= kLeastObjectness) continue;
    candidates.boxes.push_back({static_cast<int>(candidates.boxes.size()), detection.box, detection.objectness});
    candidates.scores.push_back(detection.objectness);
  }
  NmsOptions options;
  options.limit = kSuppression;
  std::vector<Box> boxes;
  for (const Detection& kept : suppress(candidates, options)) boxes.push_back(kept.box);
  return boxes;
}

}  // namespace

void measure_recall(const Model& model, Dataset& dataset, const Callbacks& callbacks,
                    const std::function<void(std::size_t, const RecallTotals&)>& use) {
  const auto truths = read_truths(dataset, 0, false, callbacks, {model.info().task, model.info().keypoints});
  DetectOptions everything;  // A proposal needs no class score.
  everything.threshold = 0;
  everything.nms = 0;
  everything.max_boxes = 0;
  RecallTotals totals;
  detect_all(model, everything, {}, dataset, callbacks, [&](const PictureResult& seen) {
    const std::vector<Box> boxes = proposals_of(seen.detections);
    const BoxTree tree(boxes);
    for (const Truth& truth : truths[seen.index]) {
      float best = 0;
      tree.visit_near(truth.box, 0, [&](std::size_t box) { best = std::max(best, iou(boxes[box], truth.box)); });
      totals.iou_sum += best;
      totals.found += best > kFoundOverlap ? 1 : 0;
    }
    ++totals.pictures;
    totals.objects += truths[seen.index].size();
    totals.proposals += boxes.size();
    use(seen.index, totals);
  });
}

}  // namespace detector::io
