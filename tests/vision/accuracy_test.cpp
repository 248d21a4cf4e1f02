#include "support/support.h"
#include "vision/anchors.h"
#include "vision/coco.h"
#include "vision/confusion.h"
#include "vision/precision.h"

namespace detector {
namespace {

// In a picture of 1000x1000 these are large, medium and small to COCO.
constexpr Box kLarge = {0.25F, 0.25F, 0.25F, 0.25F};
constexpr Box kMedium = {0.75F, 0.25F, 0.05F, 0.05F};
constexpr Box kSmall = {0.75F, 0.75F, 0.01F, 0.01F};

Detection found(Box box, float score, int class_id = 0) { return {box, 1, class_id, score, {{class_id, score}}}; }

// Its IoU with `box` is `share`.
Box part_of(Box box, float share) { return {box.x, box.y, box.w * share, box.h}; }

TEST(AveragePrecision, FollowsDarknet) {
  const Box beside = {0.26F, 0.25F, 0.25F, 0.25F};
  const struct {
    const char* why;
    std::vector<Detection> boxes;
    std::vector<Truth> truths;
    double area;
    std::size_t true_positives, false_positives;
  } cases[] = {
      {"nothing found", {}, {{0, kLarge}}, 0, 0, 0},
      {"nothing to find", {found(kLarge, 0.9F)}, {}, 0, 0, 1},
      {"hit, miss, hit",
       {found(kLarge, 0.9F), found(kSmall, 0.8F), found(kMedium, 0.7F)},
       {{0, kLarge}, {0, kMedium}},
       (1 + 2.0 / 3) / 2,
       2,
       1},
      {"a later, better precision lifts the curve",
       {found(kSmall, 0.9F), found(kLarge, 0.8F), found(kMedium, 0.7F)},
       {{0, kLarge}, {0, kMedium}},
       2.0 / 3,
       2,
       1},
      {"an overlap at the threshold is a miss", {found(part_of(kLarge, 0.5F), 0.9F)}, {{0, kLarge}}, 0, 0, 1},
      {"another class is a miss", {found(kLarge, 0.9F)}, {{1, kLarge}}, 0, 0, 1},
      {"no second-best truth", {found(kLarge, 0.9F), found(kLarge, 0.8F)}, {{0, kLarge}, {0, beside}}, 0.5, 1, 1},
      {"the counts go by order, the curve by score",
       {found(kLarge, 0.1F), found(kLarge, 0.9F)},
       {{0, kLarge}},
       1,
       0,
       1},
      {"a difficult object costs the curve nothing",
       {found(kSmall, 0.9F), found(kLarge, 0.8F)},
       {{0, kLarge}, {0, kSmall, true}},
       1,
       1,
       1},
  };
  for (const auto& c : cases) {
    DarknetScorer scorer(2, 0.5F, 0.25F);
    scorer.add(c.boxes, c.truths);
    const ClassTally& tally = scorer.classes()[0];
    EXPECT_NEAR(average_precision(precision_curve(tally.outcomes, tally.truths), 0), c.area, 1e-9) << c.why;
    EXPECT_EQ(tally.true_positives, c.true_positives) << c.why;
    EXPECT_EQ(tally.false_positives, c.false_positives) << c.why;
  }
}

TEST(AveragePrecision, SamplesElevenRecalls) {
  const auto curve = precision_curve({{0.9F, true}, {0.8F, false}, {0.7F, true}}, 4);
  EXPECT_NEAR(average_precision(curve, 11), (3 + 3 * 2.0 / 3) / 11, 1e-9);
  const auto three_of_ten = precision_curve({{0.9F, true}, {0.8F, true}, {0.7F, true}}, 10);
  EXPECT_NEAR(average_precision(three_of_ten, 11), 3.0 / 11, 1e-9) << "as in Darknet, it falls short of 3 * 0.1";
}

TEST(Coco, GivesTheTwelveFigures) {
  CocoScorer scorer(2);  // Class 1 has no truths, so it is left out of the means.
  scorer.add({found(part_of(kLarge, 0.72F), 0.8F), found(kMedium, 0.9F), found(kSmall, 0.9F, 1)},
             {{0, kLarge}, {0, kMedium}}, 1000, 1000);
  // The large box is a hit at five of the ten overlaps. Without it, 51 of the 101 recalls are reached.
  const double half = 51.0 / 101;
  const double expected[] = {(1 + half) / 2, 1, half, -1, 1, 0.5, 0.5, 0.75, 0.75, -1, 1, 0.5};
  const std::vector<CocoFigure> figures = scorer.figures();
  ASSERT_EQ(figures.size(), std::size(expected));
  for (std::size_t i = 0; i < figures.size(); ++i) EXPECT_NEAR(figures[i].value, expected[i], 1e-9) << i;
}

TEST(Confusion, PairsBoxesAndTruthsOnce) {
  Confusion confusion;
  add_confusion(judge_boxes({found(kLarge, 0.9F, 1), found(part_of(kLarge, 0.8F), 0.8F), found(kMedium, 0.9F, 2),
                             found(kSmall, 0.1F)},
                            {{0, kLarge}, {0, kMedium}, {0, kSmall}}, 0.5F, 0.25F),
                confusion);
  EXPECT_EQ(confusion, (Confusion{{{0, 0}, 1}, {{0, 2}, 1}, {{0, kNothing}, 1}, {{kNothing, 1}, 1}}));
}

TEST(Confusion, TellsTheKindsOfErrorApart) {
  using V = Verdict;
  const Detection hit = found(kLarge, 0.9F);
  const Detection tiny = found(part_of(kLarge, 0.05F), 0.9F);
  const Truth crowd = {0, kLarge, true, true};
  const struct {
    const char* why;
    std::vector<Detection> boxes;
    std::vector<Truth> truths;
    std::vector<Verdict> verdicts;
    Confusion confusion;
  } cases[] = {
      {"a second box", {hit, hit}, {{0, kLarge}}, {V::found, V::duplicate}, {{{0, 0}, 1}, {{kNothing, 0}, 1}}},
      {"too little overlap",
       {found(part_of(kLarge, 0.3F), 0.9F)},
       {{0, kLarge}},
       {V::poorly_placed},
       {{{0, kNothing}, 1}, {{kNothing, 0}, 1}}},
      {"hardly any", {tiny}, {{0, kLarge}}, {V::false_box, V::missed}, {{{0, kNothing}, 1}, {{kNothing, 0}, 1}}},
      {"another class", {hit}, {{1, kLarge}}, {V::wrong_class}, {{{1, 0}, 1}}},
      {"small boxes on a crowd", {tiny, tiny}, {crowd}, {V::ignored, V::ignored, V::ignored}, {}},
      {"another class on a crowd", {found(kLarge, 0.9F, 1)}, {crowd}, {V::false_box, V::ignored}, {{{kNothing, 1}, 1}}},
      {"a difficult truth takes no box from a plain one",
       {hit},
       {{0, kLarge, true}, {0, part_of(kLarge, 0.8F)}},
       {V::found, V::ignored},
       {{{0, 0}, 1}}},
      {"another class on a difficult truth", {hit}, {{1, kLarge, true}}, {V::ignored, V::ignored}, {}},
  };
  for (const auto& c : cases) {
    const std::vector<Judgement> judgements = judge_boxes(c.boxes, c.truths, 0.5F, 0.25F);
    std::vector<Verdict> verdicts;
    for (const Judgement& judgement : judgements) verdicts.push_back(judgement.verdict);
    EXPECT_EQ(verdicts, c.verdicts) << c.why;
    Confusion confusion;
    add_confusion(judgements, confusion);
    EXPECT_EQ(confusion, c.confusion) << c.why;
  }
}

TEST(Anchors, FindsTheCentresOfClusters) {
  const AnchorFit fit = fit_anchors({{100, 50}, {10, 21}, {104, 50}, {10, 19}, {30, 200}}, 3);
  ASSERT_EQ(fit.anchors.size(), 3U);
  const BoxSize expected[] = {{10, 20}, {102, 50}, {30, 200}};
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(fit.anchors[i].width, expected[i].width);
    EXPECT_EQ(fit.anchors[i].height, expected[i].height);
  }
  EXPECT_NEAR(fit.mean_iou, (100.0 / 102 + 20.0 / 21 + 102.0 / 104 + 19.0 / 20 + 1) / 5, 1e-9);
  EXPECT_EQ(fit_anchors({{5, 5}, {5, 5}}, 2).anchors.size(), 1U);
}

}  // namespace
}  // namespace detector
