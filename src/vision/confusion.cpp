#include "vision/confusion.h"

#include <algorithm>
#include <functional>
#include <tuple>

#include "vision/box_tree.h"

namespace detector {
namespace {

// Below this IoU a box is on the background, as in Bolya and others, "TIDE".
constexpr float kNearby = 0.1F;

// Hands out the verdicts in turn. A box or a truth that has one is no longer free for the later ones.
class Judge {
 public:
  Judge(const std::vector<Detection>& detections, const std::vector<Truth>& truths, float score_threshold)
      : truths_(truths), tree_(boxes_of(truths)), crowds_(crowds_among(truths)), truth_free_(truths.size(), true) {
    for (const Detection& detection : detections) {
      if (detection.confidence > score_threshold) boxes_.push_back(&detection);
    }
  }

  // Pairs free boxes with free truths that are not difficult, the closest first.
  void pair_off(Verdict verdict, float least_overlap) {
    std::vector<std::tuple<float, std::size_t, std::size_t>> pairs;
    for (std::size_t box = 0; box < boxes_.size(); ++box) {
      const Detection* detection = boxes_[box];
      if (detection == nullptr) continue;
      tree_.visit_near(detection->box, least_overlap, [&](std::size_t index) {
        const Truth& truth = truths_[index];
        if (truth.difficult || (truth.class_id != detection->class_id) != (verdict == Verdict::wrong_class)) return;
        const float overlap = overlap_with(detection->box, truth);
        if (overlap > least_overlap) pairs.emplace_back(overlap, box, index);
      });
    }
    std::sort(pairs.begin(), pairs.end(), std::greater<>());
    for (const auto& [overlap, box, truth] : pairs) {
      if (boxes_[box] == nullptr || !truth_free_[truth]) continue;
      truth_free_[truth] = false;
      settle(boxes_[box], {verdict, truths_[truth].class_id, truths_[truth].box});
    }
  }

  // Settles each free box that lies on a truth for which `counts(truth, same class)` holds.
  void single_out(Verdict verdict, float least_overlap, bool (*counts)(const Truth&, bool)) {
    for (const Detection*& box : boxes_) {
      if (box == nullptr) continue;
      const auto holds_box = [&](const Truth& truth) {
        return counts(truth, truth.class_id == box->class_id) && overlap_with(box->box, truth) > least_overlap;
      };
      if (tree_.any_near(box->box, least_overlap, [&](std::size_t index) { return holds_box(truths_[index]); }) ||
          std::any_of(crowds_.begin(), crowds_.end(), holds_box)) {
        settle(box, {verdict});
      }
    }
  }

  std::vector<Judgement> finish() {
    for (const Detection*& box : boxes_) {
      if (box != nullptr) settle(box, {Verdict::false_box});
    }
    for (std::size_t index = 0; index < truths_.size(); ++index) {
      const Truth& truth = truths_[index];
      if (!truth_free_[index]) continue;
      judgements_.push_back({truth.difficult ? Verdict::ignored : Verdict::missed, truth.class_id, truth.box});
    }
    return std::move(judgements_);
  }

 private:
  void settle(const Detection*& box, Judgement judgement) {
    judgement.found_class = box->class_id;
    judgement.box = box->box;
    judgement.score = box->confidence;
    judgements_.push_back(judgement);
    box = nullptr;
  }

  const std::vector<Truth>& truths_;
  const BoxTree tree_;
  const std::vector<Truth> crowds_;
  std::vector<bool> truth_free_;
  std::vector<const Detection*> boxes_;  // Null once it is settled.
  std::vector<Judgement> judgements_;
};

}  // namespace

std::vector<Judgement> judge_boxes(const std::vector<Detection>& detections, const std::vector<Truth>& truths,
                                   float iou_threshold, float score_threshold) {
  Judge judge(detections, truths, score_threshold);
  judge.pair_off(Verdict::found, iou_threshold);
  judge.single_out(Verdict::ignored, iou_threshold, [](const Truth& t, bool same) { return t.difficult && same; });
  judge.pair_off(Verdict::wrong_class, iou_threshold);
  judge.single_out(Verdict::duplicate, iou_threshold, [](const Truth& /*truth*/, bool same) { return same; });
  judge.single_out(Verdict::ignored, iou_threshold,
                   [](const Truth& t, bool /*same*/) { return t.difficult && !t.crowd; });
  judge.pair_off(Verdict::poorly_placed, kNearby);
  return judge.finish();
}

void add_confusion(const std::vector<Judgement>& judgements, Confusion& confusion) {
  for (const Judgement& judgement : judgements) {
    if (judgement.verdict == Verdict::poorly_placed) {
      ++confusion[{judgement.true_class, kNothing}];
      ++confusion[{kNothing, judgement.found_class}];
    } else if (judgement.verdict != Verdict::ignored) {
      ++confusion[{judgement.true_class, judgement.found_class}];
    }
  }
}

}  // namespace detector
