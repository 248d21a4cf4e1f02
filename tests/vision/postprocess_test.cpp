#include "vision/postprocess.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "support/support.h"
#include "vision/rotated_box.h"

namespace detector {
namespace {

constexpr float kPi = 3.14159265F;

struct Row {
  Box box;
  std::vector<float> scores;
  std::vector<float> extras;
};

// The objectness is a box's number, by which a test knows it again.
Candidates candidates_of(const std::vector<Row>& rows) {
  Candidates candidates;
  candidates.reset(static_cast<int>(rows[0].scores.size()), static_cast<int>(rows[0].extras.size()));
  for (const Row& row : rows) {
    candidates.boxes.push_back({0, row.box, static_cast<float>(candidates.boxes.size())});
    candidates.scores.insert(candidates.scores.end(), row.scores.begin(), row.scores.end());
    candidates.extras.insert(candidates.extras.end(), row.extras.begin(), row.extras.end());
  }
  return candidates;
}

// Its input is 200 by 100, and `run` gives it a picture of 400 by 100, which covers the middle half of the rows.
Postprocessor model_of(Task task = Task::detect, int extras = 0) {
  Postprocessor model = {{3, 100, 200}, {HeadKind::distances}, {Fit::centre, Resampling::centres}, {}};
  model.head.task = task;
  model.head.extras = extras;
  return model;
}

std::vector<Detection> run(const Postprocessor& model, Candidates candidates, const DetectOptions& options = {}) {
  return model.run(candidates, 400, 100, options);
}

using Kept = std::vector<std::pair<int, int>>;  // Box and class.

Kept kept(const Postprocessor& model, const std::vector<Row>& rows, const DetectOptions& options = {}) {
  Kept result;
  for (const Detection& detection : run(model, candidates_of(rows), options)) {
    for (const ClassScore& score : detection.scores) result.emplace_back(detection.objectness, score.class_id);
  }
  return result;
}

void expect_near(const std::vector<float>& found, const std::vector<float>& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i], expected[i], 1e-5) << "value " << i;
}

std::vector<float> values_of(const Box& box) { return {box.x, box.y, box.w, box.h}; }

std::vector<Row> rivals() {
  const Box here = {0.3F, 0.5F, 0.2F, 0.2F}, there = {0.8F, 0.5F, 0.1F, 0.1F};
  return {{here, {0.6F, 0}}, {here, {0.9F, 0.4F}}, {here, {0, 0.5F}}, {there, {0.7F, 0}}};
}

TEST(Postprocess, OrdersByConfidenceUnlessTheHeadIsDarknets) {
  Postprocessor model = model_of();
  EXPECT_EQ(kept(model, rivals()), Kept({{1, 0}, {3, 0}, {2, 1}}));
  model.head.kind = HeadKind::yolo;
  EXPECT_EQ(kept(model, rivals()), Kept({{2, 1}, {1, 0}, {3, 0}}));
}

TEST(Postprocess, FollowsTheModelsKindOfNms) {
  Postprocessor model = model_of();
  model.rules.agnostic_nms = true;
  EXPECT_EQ(kept(model, rivals()), Kept({{1, 0}, {3, 0}}));
  model.rules.nms_free = true;
  EXPECT_EQ(kept(model, rivals()), Kept({{1, 0}, {3, 0}, {0, 0}, {2, 1}})) << "one class for each box";
  model.rules.agnostic_nms = false;
  EXPECT_EQ(kept(model, rivals()), Kept({{1, 0}, {1, 1}, {3, 0}, {0, 0}, {2, 1}}));
}

TEST(Postprocess, KeepsTheBestScores) {
  Postprocessor model = model_of();
  model.rules.nms_free = true;
  model.rules.max_boxes = 2;
  EXPECT_EQ(kept(model, rivals()), Kept({{1, 0}, {3, 0}}));
  EXPECT_EQ(kept(model, std::vector<Row>(4, rivals()[0])), Kept({{0, 0}, {1, 0}})) << "ties";
  DetectOptions options;
  options.max_boxes = 0;
  EXPECT_EQ(kept(model, rivals(), options).size(), 5);
  options.max_boxes = 1;
  options.classes = {1};
  EXPECT_EQ(kept(model, rivals(), options), Kept({{2, 1}}));
}

TEST(Postprocess, MovesKeypointsToThePictureAndClips) {
  Postprocessor model = model_of(Task::pose, 6);
  const Candidates candidates =
      candidates_of({{{0.9F, 0.5F, 0.4F, 0.25F}, {0.9F}, {0.5F, 0.375F, 0.8F, 1.2F, 0.2F, 0.1F}}});
  const auto values = [&] {
    const Detection found = run(model, candidates).at(0);
    std::vector<float> all = values_of(found.box);
    for (const Keypoint& point : found.keypoints) all.insert(all.end(), {point.x, point.y, point.score});
    return all;
  };
  expect_near(values(), {0.9F, 0.5F, 0.4F, 0.5F, 0.5F, 0.25F, 0.8F, 1.2F, -0.1F, 0.1F});
  model.rules.clip = true;
  expect_near(values(), {0.85F, 0.5F, 0.3F, 0.5F, 0.5F, 0.25F, 0.8F, 1, 0, 0.1F});
  model.head.keypoint_values = 2;
  expect_near(values(), {0.85F, 0.5F, 0.3F, 0.5F, 0.5F, 0.25F, 1, 0.8F, 1, 1, 0.2F, 0, 1});
}

TEST(Postprocess, GivesMasksUnlessTheyAreEmptyOrUnwanted) {
  Candidates candidates =
      candidates_of({{{0.25F, 0.5F, 0.1F, 0.1F}, {0.9F}, {1}}, {{0.75F, 0.5F, 0.1F, 0.1F}, {0.8F}, {-1}}});
  candidates.prototypes = {{1, 2, 4}, std::vector<float>(8, 1)};
  const std::vector<Detection> found = run(model_of(Task::segment, 1), candidates);
  ASSERT_EQ(found.size(), 1);
  const Mask& mask = found[0].mask;
  EXPECT_EQ(std::vector({mask.left, mask.top, mask.width, mask.height}), std::vector({80, 40, 40, 20}));
  EXPECT_EQ(mask.pixels, std::vector<std::uint8_t>(800, 1));
  DetectOptions options;
  options.masks = false;
  candidates.prototypes = {};
  EXPECT_FALSE(run(model_of(Task::segment, 1), candidates, options).at(1).mask);
}

TEST(RotatedBoxes, TurnInPixelsAndAreNotClipped) {
  Postprocessor model = model_of(Task::obb, 1);
  model.rules.clip = true;
  const Detection found = run(model, candidates_of({{{0.5F, 0.5F, 0.4F, 0.2F}, {0.9F}, {kPi / 2}}})).at(0);
  expect_near(values_of(found.box), {0.5F, 0.5F, 0.1F, 1.6F});
  std::vector<float> corners;
  for (const Point corner : found.corners) corners.insert(corners.end(), {corner.x, corner.y});
  expect_near(corners, {0.55F, -0.3F, 0.55F, 1.3F, 0.45F, 1.3F, 0.45F, -0.3F});
}

TEST(RotatedBoxes, ProbIouHasItsKnownValues) {
  const auto overlap = [](const RotatedBox& a, const RotatedBox& b) {
    return prob_iou(gaussian_of(a), gaussian_of(b));
  };
  EXPECT_NEAR(overlap({{5, 5, 30, 10}, 0.3F}, {{5, 5, 10, 30}, 0.3F + kPi / 2}), 1, 1e-3);
  EXPECT_NEAR(overlap({{0, 0, 30, 10}, 0}, {{0, 0, 30, 10}, kPi / 2}), 1 - std::sqrt(1 - 0.6), 1e-5) << "a cross";
  // Along the long side, whose variance is 75: B = 50 / (8 · 75).
  EXPECT_NEAR(overlap({{0, 0, 30, 10}, kPi / 4}, {{5, 5, 30, 10}, kPi / 4}), 1 - std::sqrt(1 - std::exp(-1 / 12.0)),
              1e-5);
  EXPECT_NEAR(overlap({{0, 0, 0, 0}, 0}, {{0, 0, 30, 10}, 1}), 0, 1e-3) << "no area";
}

TEST(RotatedBoxes, IouCountsOnlyWhatIsInTheWindow) {
  const std::vector<Point> square = corners_of({{0, 0, 2, 2}, 0});
  EXPECT_NEAR(iou_within(square, corners_of({{0, 0, 2, 2}, kPi / 4}), {0, 0, 9, 9}), std::sqrt(0.5), 1e-5)
      << "an octagon";
  EXPECT_NEAR(iou_within(square, corners_of({{1, 0, 2, 2}, 0}), {0, 0, 2, 9}), 0.5, 1e-5);
  EXPECT_EQ(iou_within(square, corners_of({{0, 0, 0, 0}, 0}), {0, 0, 9, 9}), 0);
}

TEST(RotatedBoxes, LoseToAnyStrongerBoxOfTheirClassEvenALoser) {
  Random random(3);
  for (const float limit : {0.01F, 0.2F, 0.45F, 0.7F, 0.9F, 1.0F}) {
    std::vector<Row> rows;
    std::vector<BoxGaussian> gaussians;
    for (int i = 0; i < 400; ++i) {
      const Box box = {random.uniform(0, 1), random.uniform(0, 1), random.uniform(0, 0.3F), random.uniform(0, 0.6F)};
      rows.push_back({box, {0, 0}, {random.uniform(-1, 3)}});
      rows.back().scores[i % 2] = 1 - static_cast<float>(i) / 1000;
      gaussians.push_back(gaussian_of({{box.x * 200, box.y * 100, box.w * 200, box.h * 100}, rows.back().extras[0]}));
    }
    Kept expected;
    for (int i = 0; i < 400; ++i) {
      bool lost = false;
      for (int j = i % 2; j < i; j += 2) lost = lost || prob_iou(gaussians[j], gaussians[i]) > limit;
      if (!lost) expected.emplace_back(i, i % 2);
    }
    EXPECT_EQ(kept(model_of(Task::obb, 1), rows, {0, limit}), expected) << limit;
  }
}

}  // namespace
}  // namespace detector
