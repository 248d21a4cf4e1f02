#include "vision/nms.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/random.h"
#include "support/support.h"
#include "vision/box_tree.h"

namespace detector {
namespace {

Candidates candidates_of(const std::vector<Box>& boxes, const std::vector<float>& scores) {
  Candidates candidates = {static_cast<int>(scores.size() / boxes.size()), {}, scores};
  // The objectness is a box's number, by which a test knows it again.
  for (const Box& box : boxes) candidates.boxes.push_back({0, box, static_cast<float>(candidates.boxes.size())});
  return candidates;
}

using Kept = std::vector<std::pair<int, int>>;  // Box and class.

Kept kept(Candidates candidates, const NmsOptions& options) {
  Kept result;
  for (const Detection& detection : suppress(candidates, options)) {
    for (const ClassScore& score : detection.scores) result.emplace_back(detection.objectness, score.class_id);
  }
  return result;
}

float overlap(const Box& a, const Box& b, const NmsOptions& options) {
  if (options.kind == NmsKind::iou) return iou(a, b);
  const float width = std::max(a.x + a.w / 2, b.x + b.w / 2) - std::min(a.x - a.w / 2, b.x - b.w / 2);
  const float height = std::max(a.y + a.h / 2, b.y + b.h / 2) - std::min(a.y - a.h / 2, b.y - b.h / 2);
  const float distance = ((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)) / (width * width + height * height);
  return iou(a, b) - std::pow(distance, options.kind == NmsKind::greedy ? 0.6F : options.beta);
}

// Darknet's way, step by step: sort every box for every class, and compare every pair.
Kept kept_the_slow_way(Candidates all, const NmsOptions& options) {
  std::vector<int> order(all.boxes.size());
  std::iota(order.begin(), order.end(), 0);
  for (int k = 0; k < all.classes; ++k) {
    const auto score = [&](int box) -> float& { return all.scores[box * all.classes + k]; };
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return score(a) > score(b); });
    for (auto winner = order.begin(); winner != order.end(); ++winner) {
      for (auto rival = winner + 1; score(*winner) > 0 && rival != order.end(); ++rival) {
        if (overlap(all.boxes[*winner].box, all.boxes[*rival].box, options) > options.limit) score(*rival) = 0;
      }
    }
  }
  Kept result;
  for (const int box : order) {
    for (int k = 0; k < all.classes; ++k) {
      if (all.scores[box * all.classes + k] > 0) result.emplace_back(box, k);
    }
  }
  return result;
}

TEST(Nms, KeepsDarknetsBoxesInDarknetsOrder) {
  Random random(7);
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<Box> boxes(random.integer(1, 250));
    for (Box& box : boxes) {
      const float size = random.one_of({0.1F, 0.3F, 0.9F});
      box = {random.uniform(0, 1), random.uniform(0, 1), size * random.uniform(0.5F, 1),
             size * random.uniform(0.5F, 1)};
    }
    std::vector<float> scores(boxes.size() * random.integer(1, 4));
    for (float& score : scores) score = random.one_of({0.F, 0.F, 0.F, 0.3F, 0.5F, 0.9F});  // Ties test the order.
    const NmsOptions options = {random.one_of({NmsKind::iou, NmsKind::greedy, NmsKind::diou}),
                                random.one_of({0.4F, 1.0F}), random.one_of({0.05F, 0.45F, 0.7F})};
    const Candidates all = candidates_of(boxes, scores);
    ASSERT_EQ(kept(all, options), kept_the_slow_way(all, options)) << "trial " << trial;
  }
}

TEST(Nms, SpecialCases) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Box box = {0.5F, 0.5F, 0.5F, 0.5F};
  const Box half = {0.5F, 0.5F, 0.25F, 0.5F};
  const Box endless = {0.5F, 0.5F, kInfinity, kInfinity};
  const struct {
    const char* why;
    std::vector<Box> boxes;
    std::vector<float> scores;
    float limit;
    bool agnostic;
    Kept expected;
  } cases[] = {
      {"an overlap at the limit is no loss", {box, half}, {0.9F, 0.8F}, 0.5F, false, {{0, 0}, {1, 0}}},
      {"a limit of 0 keeps all, unsorted", {box, box}, {0.5F, 0.9F}, 0, false, {{0, 0}, {1, 0}}},
      {"classes do not compete", {box, box}, {0.9F, 0, 0, 0.8F}, 0.45F, false, {{1, 1}, {0, 0}}},
      {"unless agnostic", {box, box}, {0.7F, 0, 0, 0.8F}, 0.45F, true, {{1, 1}}},
      {"which leaves a box one class", {box}, {0.7F, 0.8F}, 0.45F, true, {{0, 1}}},
      {"an infinite box harms nobody", {endless, box, box}, {0.9F, 0.8F, 0.7F}, 0.45F, false, {{0, 0}, {1, 0}}},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(kept(candidates_of(c.boxes, c.scores), {NmsKind::iou, 0, c.limit, c.agnostic}), c.expected) << c.why;
  }
}

TEST(Nms, NamesTheBestClass) {
  Candidates all = candidates_of({{0.5F, 0.5F, 0.1F, 0.1F}}, {0.3F, 0.8F, 0.8F});
  const Detection detection = suppress(all, {}).at(0);
  EXPECT_EQ(detection.class_id, 1);
  EXPECT_EQ(detection.confidence, 0.8F);
}

TEST(BoxTree, ComparesEachBoxWithFewOthers) {
  constexpr int kSide = 100;
  std::vector<Box> boxes;
  for (int cell = 0; cell < kSide * kSide; ++cell) {
    const int row = cell / kSide;
    // Every hundredth box covers a great many others, as the boxes of a coarse head do.
    const float size = cell % 101 == 0 ? 60 : 1;
    boxes.push_back({static_cast<float>(cell % kSide), static_cast<float>(row), size, size});
  }
  const BoxTree tree(boxes);
  std::size_t visits = 0;
  for (const Box& box : boxes) tree.visit_near(box, 0.45F, [&](std::size_t) { ++visits; });
  EXPECT_GE(visits, boxes.size());
  EXPECT_LT(visits, boxes.size() * 60);
}

}  // namespace
}  // namespace detector
