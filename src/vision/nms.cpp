#include "vision/nms.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>

#include "vision/box_tree.h"

namespace detector {
namespace {

// The squared distance between the centres, over the squared diagonal of the smallest box around both.
float centre_distance(const Box& a, const Box& b) {
  const Edges around = enclose(edges_of(a), edges_of(b));
  const float width = around.right - around.left;
  const float height = around.bottom - around.top;
  const float diagonal = width * width + height * height;
  return diagonal == 0 ? 0 : ((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)) / diagonal;
}

struct Entry {
  std::size_t box;
  float* score;
};

// The scores that compete with each other: one list for each class, or a single list of each box's best.
std::vector<std::vector<Entry>> contests(Candidates& candidates, bool agnostic) {
  const auto classes = static_cast<std::size_t>(candidates.classes);
  std::vector<std::vector<Entry>> lists(agnostic ? 1 : classes);
  for (std::size_t box = 0; box < candidates.boxes.size(); ++box) {
    float* scores = candidates.scores.data() + box * classes;
    const float* best = agnostic ? std::max_element(scores, scores + classes) : nullptr;
    for (std::size_t j = 0; j < classes; ++j) {
      if (agnostic && scores + j != best) scores[j] = 0;
      if (scores[j] > 0) lists[agnostic ? 0 : j].push_back({box, scores + j});
    }
  }
  return lists;
}

void zero_losers(const std::vector<Entry>& ranked, const Candidates& candidates, const NmsOptions& options) {
  std::vector<Box> boxes;
  boxes.reserve(ranked.size());
  for (const Entry& entry : ranked) boxes.push_back(candidates.boxes[entry.box].box);
  const BoxTree tree(boxes);
  for (std::size_t winner = 0; winner < ranked.size(); ++winner) {
    if (*ranked[winner].score == 0) continue;
    tree.visit_near(boxes[winner], options.limit, [&](std::size_t rival) {
      float& score = *ranked[rival].score;
      if (rival > winner && score != 0 && overlaps(boxes[winner], boxes[rival], options)) score = 0;
    });
  }
}

// Fast NMS, in which a box that loses still suppresses weaker ones. So the first stronger box found settles it.
void zero_rotated_losers(const std::vector<Entry>& ranked, const std::vector<RotatedBox>& boxes, float limit) {
  std::vector<BoxGaussian> gaussians;
  std::vector<Box> reaches;
  for (const Entry& entry : ranked) {
    gaussians.push_back(gaussian_of(boxes[entry.box]));
    reaches.push_back(prob_iou_reach(gaussians.back(), limit));
  }
  const BoxTree tree(reaches);
  for (std::size_t i = 1; i < ranked.size(); ++i) {
    const auto beats = [&](std::size_t rival) { return rival < i && prob_iou(gaussians[rival], gaussians[i]) > limit; };
    if (tree.any_near(reaches[i], 0, beats)) *ranked[i].score = 0;
  }
}

}  // namespace

float iou(const Box& a, const Box& b) {
  const float shared = shared_area(edges_of(a), edges_of(b));
  const float covered = a.w * a.h + b.w * b.h - shared;
  const float ratio = shared == 0 || covered == 0 ? 0 : shared / covered;
  return std::isnan(ratio) ? 0 : ratio;  // A size can overflow to infinity.
}

bool overlaps(const Box& a, const Box& b, const NmsOptions& options) {
  constexpr float kGreedyExponent = 0.6F;
  const float overlap = iou(a, b);
  if (!(overlap > options.limit)) return false;
  if (options.kind == NmsKind::iou) return true;
  const float exponent = options.kind == NmsKind::greedy ? kGreedyExponent : options.beta;
  return overlap - std::pow(centre_distance(a, b), exponent) > options.limit;
}

Detection detection_of(const Candidates& candidates, std::size_t box) {
  Detection detection;
  detection.box = candidates.boxes[box].box;
  detection.objectness = candidates.boxes[box].objectness;
  const float* scores = candidates.scores.data() + box * static_cast<std::size_t>(candidates.classes);
  for (int j = 0; j < candidates.classes; ++j) {
    if (!(scores[j] > 0)) continue;
    detection.scores.push_back({j, scores[j]});
    if (scores[j] <= detection.confidence) continue;
    detection.class_id = j;
    detection.confidence = scores[j];
  }
  return detection;
}

std::vector<std::size_t> zero_suppressed(Candidates& candidates, const NmsOptions& options,
                                         const std::vector<RotatedBox>& rotated) {
  // Darknet sorts all boxes stably for each class. That moves those with a score to the front and leaves the rest in
  // their order, so it is enough to give the former new places ahead of all others.
  std::vector<std::ptrdiff_t> place(candidates.boxes.size());
  std::iota(place.begin(), place.end(), 0);
  std::ptrdiff_t front = 0;
  if (options.limit > 0) {
    for (std::vector<Entry>& contest : contests(candidates, options.agnostic)) {
      std::sort(contest.begin(), contest.end(), [&](const Entry& a, const Entry& b) {
        return *a.score != *b.score ? *a.score > *b.score : place[a.box] < place[b.box];
      });
      for (auto entry = contest.rbegin(); entry != contest.rend(); ++entry) place[entry->box] = --front;
      if (contest.size() < 2) continue;
      if (rotated.empty()) {
        zero_losers(contest, candidates, options);
      } else {
        zero_rotated_losers(contest, rotated, options.limit);
      }
    }
  }

  std::vector<std::size_t> order(place.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return place[a] < place[b]; });
  return order;
}

std::vector<Detection> suppress(Candidates& candidates, const NmsOptions& options) {
  std::vector<Detection> detections;
  for (const std::size_t box : zero_suppressed(candidates, options)) {
    Detection detection = detection_of(candidates, box);
    if (!detection.scores.empty()) detections.push_back(std::move(detection));
  }
  return detections;
}

}  // namespace detector
