// The C functions for NMS, which work in place on the caller's array.
#include <algorithm>

#include "capi/libdarknet/session.h"
#include "vision/nms.h"

namespace {

using detector::NmsKind;
using detector::NmsOptions;
using detector::shim::box_of;
using detector::shim::mark_best_class;
using detector::shim::score_count;

/// Sorts stably by descending score, and tells `lose` of each entry that overlaps a better one which still has a score.
template <class Score, class Lose>
void contest(detection* begin, detection* end, const NmsOptions& rule, Score score, Lose lose) {
  const auto competes = [&](const detection& entry) { return score(entry) > 0; };
  if (std::none_of(begin, end, competes)) return;
  end = std::stable_partition(begin, end, competes);
  std::stable_sort(begin, end, [&](const detection& a, const detection& b) { return score(a) > score(b); });
  for (detection* winner = begin; winner != end; ++winner) {
    if (!competes(*winner)) continue;
    for (detection* rival = winner + 1; rival != end; ++rival) {
      if (competes(*rival) && overlaps(box_of(*winner), box_of(*rival), rule)) lose(*rival);
    }
  }
}

}  // namespace

void do_nms_sort(detection* detections, int count, int classes, float limit) {
  diounms_sort(detections, count, classes, limit, DEFAULT_NMS, 0);
}

void diounms_sort(detection* detections, int count, int classes, float limit, NMS_KIND kind, float beta) {
  if (detections == nullptr || count < 1) return;
  detection* end = std::stable_partition(detections, detections + count,
                                         [](const detection& entry) { return entry.objectness != 0; });
  const NmsOptions rule{kind == GREEDY_NMS ? NmsKind::greedy
                        : kind == DIOU_NMS ? NmsKind::diou
                                           : NmsKind::iou,
                        beta, limit};
  for (int id = 0; id < classes; ++id) {
    contest(
        detections, end, rule,
        [&](const detection& entry) { return id < score_count(entry, classes) ? entry.prob[id] : 0; },
        [&](detection& loser) {
          loser.prob[id] = 0;
          mark_best_class(loser, std::max(loser.classes, score_count(loser, classes)));
        });
  }
}

void do_nms_obj(detection* detections, int count, int classes, float limit) {
  if (detections == nullptr || count < 1) return;
  contest(
      detections, detections + count, {NmsKind::iou, 0, limit}, [](const detection& entry) { return entry.objectness; },
      [&](detection& loser) {
        loser.objectness = 0;
        loser.best_class_idx = -1;
        std::fill_n(loser.prob, score_count(loser, classes), 0.0F);
      });
}
