#include "vision/precision.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "vision/box_tree.h"
#include "vision/nms.h"

namespace detector {
namespace {

struct Match {
  std::optional<std::size_t> target;
  float overlap = 0;
  bool on_difficult = false;
};

// Whether another box has taken the truth plays no part.
Match best_match(const Box& box, int class_id, const std::vector<Truth>& truths, const BoxTree& tree, float threshold) {
  Match match;
  tree.visit_near(box, threshold, [&](std::size_t index) {
    const Truth& truth = truths[index];
    const float overlap = truth.class_id == class_id ? iou(box, truth.box) : 0;
    if (overlap <= threshold) return;
    if (truth.difficult) {
      match.on_difficult = true;
    } else if (overlap > match.overlap || (overlap == match.overlap && index < match.target)) {
      match.target = index;
      match.overlap = overlap;
    }
  });
  return match;
}

// For each truth, of the boxes that match it.
std::vector<float> best_scores(const std::vector<Detection>& detections, const std::vector<Truth>& truths,
                               const BoxTree& tree, float threshold) {
  std::vector<float> best(truths.size());
  for (const Detection& detection : detections) {
    for (const auto& [class_id, score] : detection.scores) {
      const Match match = best_match(detection.box, class_id, truths, tree, threshold);
      if (match.target) best[*match.target] = std::max(best[*match.target], score);
    }
  }
  return best;
}

}  // namespace

std::vector<Truth> crowds_among(const std::vector<Truth>& truths) {
  std::vector<Truth> crowds;
  std::copy_if(truths.begin(), truths.end(), std::back_inserter(crowds), [](const Truth& t) { return t.crowd; });
  return crowds;
}

float overlap_with(const Box& box, const Truth& truth) {
  if (!truth.crowd) return iou(box, truth.box);
  const float shared = shared_area(edges_of(box), edges_of(truth.box));
  return shared > 0 ? shared / (box.w * box.h) : 0;
}

std::vector<CurvePoint> precision_curve(std::vector<Outcome> outcomes, std::size_t truths) {
  std::stable_sort(outcomes.begin(), outcomes.end(), [](Outcome a, Outcome b) { return a.score > b.score; });
  std::vector<CurvePoint> curve;
  for (std::size_t rank = 0; rank < outcomes.size(); ++rank) {
    if (!outcomes[rank].hit) continue;
    const auto hits = static_cast<double>(curve.size() + 1);
    curve.push_back({hits / static_cast<double>(truths), hits / static_cast<double>(rank + 1)});
  }
  for (std::size_t i = curve.size(); i > 1; --i) {
    curve[i - 2].precision = std::max(curve[i - 2].precision, curve[i - 1].precision);
  }
  return curve;
}

double precision_at(const std::vector<CurvePoint>& curve, double recall) {
  const auto point = std::partition_point(curve.begin(), curve.end(), [&](CurvePoint p) { return p.recall < recall; });
  return point == curve.end() ? 0 : point->precision;
}

double average_precision(const std::vector<CurvePoint>& curve, int points) {
  double sum = 0;
  if (points == 0) {
    for (const CurvePoint& point : curve) sum += point.precision * curve.front().recall;  // The steps are all alike.
    return sum;
  }
  // Darknet's build and NumPy both multiply by the rounded step, so that 3 of 10 does not reach their 0.3.
  const double step = 1.0 / (points - 1);
  for (int i = 0; i < points; ++i) sum += precision_at(curve, i * step);
  return sum / points;
}

std::vector<Box> boxes_of(const std::vector<Truth>& truths) {
  std::vector<Box> boxes;
  boxes.reserve(truths.size());
  for (const Truth& truth : truths) boxes.push_back(truth.box);
  return boxes;
}

DarknetScorer::DarknetScorer(int classes, float iou_threshold, float score_threshold)
    : classes_(classes), iou_threshold_(iou_threshold), score_threshold_(score_threshold) {}

void DarknetScorer::add(const std::vector<Detection>& detections, const std::vector<Truth>& truths) {
  for (const Truth& truth : truths) classes_.at(truth.class_id).truths += truth.difficult ? 0 : 1;
  const BoxTree tree(boxes_of(truths));
  const std::vector<Truth> crowds = crowds_among(truths);
  const std::vector<float> best =
      crowds.empty() ? std::vector<float>() : best_scores(detections, truths, tree, iou_threshold_);
  std::vector<std::optional<std::size_t>> holders(truths.size());  // Places in the outcomes of the truth's class.
  for (const Detection& detection : detections) {
    for (const auto& [class_id, score] : detection.scores) {
      ClassTally& tally = classes_.at(class_id);
      const Match match = best_match(detection.box, class_id, truths, tree, iou_threshold_);
      const auto holds_box = [&, id = class_id](const Truth& crowd) {
        return crowd.class_id == id && overlap_with(detection.box, crowd) > iou_threshold_;
      };
      if (std::any_of(crowds.begin(), crowds.end(), holds_box) && (!match.target || score < best[*match.target]))
        continue;
      // The curves give a truth to its best score, but the printed counts give it to the first box.
      const bool first = match.target && !holders[*match.target];
      if (score > score_threshold_) {
        ++(first ? tally.true_positives : tally.false_positives);
        tally.iou_sum += first ? match.overlap : 0;
      }
      if (!match.target) {
        if (!match.on_difficult) tally.outcomes.push_back({score, false});
        continue;
      }
      std::optional<std::size_t>& holder = holders[*match.target];
      const bool wins = !holder || score > tally.outcomes[*holder].score;
      if (wins && holder) tally.outcomes[*holder].hit = false;
      if (wins) holder = tally.outcomes.size();
      tally.outcomes.push_back({score, wins});
    }
  }
}

}  // namespace detector
