// detector recall: how many labelled objects some box covers, whatever its class.
#include <algorithm>
#include <cstddef>
#include <vector>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/dataset.h"
#include "cli/setup.h"
#include "vision/box_tree.h"
#include "vision/nms.h"

namespace detector::cli {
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

double per(double sum, std::size_t count) { return count == 0 ? 0 : sum / static_cast<double>(count); }

}  // namespace

int run_recall(const Arguments& arguments) {
  Dataset dataset = open_dataset(arguments, Split::valid);
  const Model model = load_detector(arguments);
  const auto truths = read_truths(dataset, 0, false, arguments.model.log);

  DetectOptions everything;  // A proposal needs no class score.
  everything.threshold = 0;
  everything.nms = 0;
  std::size_t pictures = 0;
  std::size_t objects = 0;
  double proposals = 0;
  double found = 0;
  double iou_sum = 0;
  detect_all(model, everything, dataset, [&](const Sighting& seen) {
    const std::vector<Box> boxes = proposals_of(seen.detections);
    const BoxTree tree(boxes);
    for (const Truth& truth : truths[seen.index]) {
      float best = 0;
      tree.visit_near(truth.box, 0, [&](std::size_t box) { best = std::max(best, iou(boxes[box], truth.box)); });
      iou_sum += best;
      found += best > kFoundOverlap ? 1 : 0;
    }
    ++pictures;
    objects += truths[seen.index].size();
    proposals += static_cast<double>(boxes.size());
    print_log(format("%5zu %5.0f %5zu\tRPs/Img: %.2f\tIOU: %.2f%%\tRecall:%.2f%%\n", seen.index, found, objects,
                     per(proposals, pictures), 100 * per(iou_sum, objects), 100 * per(found, objects)));
  });
  return dataset.failed ? kExitFailed : kExitDone;
}

}  // namespace detector::cli
