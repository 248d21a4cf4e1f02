#include "detector/tracking.h"

#include <cmath>
#include <limits>
#include <random>
#include <set>

#include "detector/context.h"
#include "support/support.h"
#include "vision/assignment.h"

namespace detector {
namespace {

using Ids = std::vector<std::int64_t>;

Detection seen(float x, float y, float score = 0.9F, int class_id = 0, float size = 0.1F) {
  return {{x, y, size, size}, score, class_id, score, {{class_id, score}}};
}

float best_by_search(const std::vector<std::vector<WeightedEdge>>& edges, std::size_t row, unsigned used) {
  if (row == edges.size()) return 0;
  float best = best_by_search(edges, row + 1, used);
  for (const WeightedEdge& edge : edges[row]) {
    const unsigned bit = 1U << edge.column;
    if ((used & bit) == 0) best = std::max(best, edge.weight + best_by_search(edges, row + 1, used | bit));
  }
  return best;
}

TEST(Assignment, WeighsAsMuchAsASearchOfAllPairings) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const int columns = 1 + static_cast<int>(random() % 6);
    std::vector<std::vector<WeightedEdge>> edges(random() % 7);
    for (std::vector<WeightedEdge>& row : edges) {
      for (int column = 0; column < columns; ++column) {
        if (random() % 3 != 0) row.push_back({column, static_cast<float>(1 + random() % 16)});
      }
    }
    const std::vector<int> chosen = best_assignment(edges, columns);
    std::set<int> used;
    float weight = 0;
    for (std::size_t row = 0; row < edges.size(); ++row) {
      ASSERT_TRUE(chosen[row] < 0 || used.insert(chosen[row]).second);
      for (const WeightedEdge& edge : edges[row]) weight += edge.column == chosen[row] ? edge.weight : 0;
    }
    ASSERT_EQ(weight, best_by_search(edges, 0, 0)) << "trial " << trial;
  }
}

TEST(Tracker, ObjectsThatPassEachOtherKeepTheirIds) {
  Tracker tracker;
  for (float x = 0.1F; x < 0.9F; x += 0.02F) {
    std::vector<Detection> frame = {seen(x, 0.5F)};
    if (std::abs(x - 0.5F) > 0.05F) frame.push_back(seen(1 - x, 0.51F));  // Hidden behind the first.
    EXPECT_EQ(tracker.update(frame).ids, frame.size() == 2 ? (Ids{1, 2}) : Ids{1}) << x;
  }
}

TEST(Tracker, WeakBoxesContinueATrackButStartNone) {
  Tracker tracker;
  EXPECT_FLOAT_EQ(tracker.detection_threshold(), 0.1F);
  Detection two_classes = seen(0.2F, 0.2F);
  two_classes.scores.push_back({3, 0.15F});
  EXPECT_EQ(tracker.update({two_classes}).detections.at(0).scores.size(), 1);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(tracker.update({seen(0.7F, 0.7F, 0.2F), seen(0.2F, 0.2F, 0.15F)}).ids, Ids{1});
  }
}

TEST(Tracker, ADoubtfulBoxNeedsASecondAndASureOneDoesNot) {
  Tracker tracker;
  tracker.update({});
  const std::vector<Detection> frame = {seen(0.2F, 0.2F, 0.4F), seen(0.7F, 0.7F, 0.9F)};
  EXPECT_EQ(tracker.update(frame).ids, Ids{1});
  EXPECT_EQ(tracker.update(frame).ids, (Ids{2, 1}));
}

TEST(Tracker, PredictsAcrossDroppedFrames) {
  Tracker tracker;
  for (int i = 0; i < 10; ++i) tracker.update({seen(0.1F + 0.02F * static_cast<float>(i), 0.5F)});
  // A newcomer stands where the object was last seen.
  EXPECT_EQ(tracker.update({seen(0.3F, 0.5F), seen(0.68F, 0.5F)}, 20).ids, (Ids{2, 1}));
}

TEST(Tracker, FollowsAnObjectThatMovesItsOwnLengthInAFrame) {
  Tracker tracker;
  for (float x = 0.05F; x < 1; x += 0.1F) EXPECT_EQ(tracker.update({seen(x, 0.5F, 0.5F)}).ids, Ids{1}) << x;
}

TEST(Tracker, ForgetsWhatStaysAway) {
  Tracker tracker({0.25F, 2});
  tracker.update({seen(0.5F, 0.5F)});
  for (const Ids& missing : {Ids{1}, Ids{1}, Ids{}}) EXPECT_EQ(tracker.update({}).missing, missing);
  EXPECT_EQ(tracker.update({seen(0.5F, 0.5F)}).ids, Ids{2});
}

TEST(Tracker, OneObjectInTwoClassesIsOneTrack) {
  Tracker tracker;
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(tracker.update({seen(0.5F, 0.5F, 0.9F, 2), seen(0.505F, 0.5F, 0.8F, 7)}).ids, Ids{1});
  }
  const Tracks flicker = tracker.update({seen(0.5F, 0.5F, 0.9F, 7)});
  EXPECT_EQ(flicker.ids, Ids{1});
  EXPECT_EQ(flicker.classes, std::vector<int>{2});
}

TEST(Tracker, FollowsTenThousandObjects) {
  Tracker tracker;
  for (int step = 0; step < 3; ++step) {
    std::vector<Detection> frame;
    Ids expected;
    for (int row = 0; row < 100; ++row) {
      for (int column = 0; column < 100; ++column) {
        frame.push_back(
            seen(static_cast<float>(column * 10 + step) / 1000, static_cast<float>(row) / 100, 0.9F, 0, 0.012F));
        expected.push_back(static_cast<std::int64_t>(frame.size()));
      }
    }
    ASSERT_TRUE(tracker.update(frame).ids == expected) << "step " << step;
  }
}

TEST(Tracker, PassesOverBoxesWithoutAPlaceOrSize) {
  Tracker tracker;
  const float nan = std::numeric_limits<float>::quiet_NaN();
  for (const std::int64_t elapsed : {std::int64_t{-5}, std::numeric_limits<std::int64_t>::max()}) {
    EXPECT_EQ(tracker.update({seen(nan, 0.5F), seen(0.2F, 0.2F, 0.9F, 0, 0), seen(0.5F, 0.5F)}, elapsed).ids, Ids{1});
  }
}

Counts counts_of(Counter counter, const std::vector<Point>& path, const std::vector<int>& classes = {0}) {
  for (std::size_t i = 0; i < path.size(); ++i) {
    const bool missing = std::isnan(path[i].x);
    counter.update(missing ? Tracks{{}, {}, {}, {1}} : Tracks{{seen(path[i].x, path[i].y)}, {1}, classes, {}});
  }
  return counter.counts();
}

std::int64_t total(const ClassCounts& counts) { return counts.empty() ? 0 : counts.at(0); }

TEST(Counter, CountsEachRealCrossingOnce) {
  const Point gap = {std::numeric_limits<float>::quiet_NaN(), 0};
  const struct {
    const char* why;
    std::vector<Point> path;
    int forward, backward;
  } cases[] = {
      {"down", {{0.5F, 0.3F}, {0.5F, 0.7F}}, 1, 0},
      {"there and back", {{0.5F, 0.7F}, {0.5F, 0.3F}, {0.5F, 0.7F}, {0.5F, 0.3F}}, 1, 2},
      {"a stop exactly on the line", {{0.5F, 0.3F}, {0.5F, 0.5F}, {0.5F, 0.5F}, {0.5F, 0.7F}}, 1, 0},
      {"trembling on the way", {{0.5F, 0.3F}, {0.5F, 0.51F}, {0.5F, 0.49F}, {0.5F, 0.51F}, {0.5F, 0.7F}}, 1, 0},
      {"parked on the line", {{0.5F, 0.49F}, {0.5F, 0.51F}, {0.5F, 0.49F}, {0.5F, 0.51F}}, 0, 0},
      {"turning back on the line", {{0.5F, 0.3F}, {0.5F, 0.51F}, {0.5F, 0.3F}}, 0, 0},
      {"beside its end", {{0.9F, 0.3F}, {0.9F, 0.7F}}, 0, 0},
      {"round its end and back through it", {{0.9F, 0.3F}, {0.9F, 0.7F}, {0.5F, 0.7F}, {0.5F, 0.3F}}, 0, 1},
      {"hidden while it crosses", {{0.5F, 0.3F}, gap, gap, {0.5F, 0.7F}}, 1, 0},
  };
  for (const auto& c : cases) {
    const LineCounts line = counts_of(Counter({CountLine{{0.2F, 0.5F}, {0.8F, 0.5F}}}), c.path).lines.at(0);
    EXPECT_EQ(total(line.forward), c.forward) << c.why;
    EXPECT_EQ(total(line.backward), c.backward) << c.why;
  }
}

TEST(Counter, CountsEachVisitorOfAZoneOnce) {
  const CountZone letter_l = {{{0.2F, 0.2F}, {0.4F, 0.2F}, {0.4F, 0.6F}, {0.8F, 0.6F}, {0.8F, 0.8F}, {0.2F, 0.8F}}};
  const struct {
    const char* why;
    std::vector<Point> path;
    int inside, entered;
  } cases[] = {
      {"in the hollow", {{0.6F, 0.4F}}, 0, 0},
      {"level with a corner", {{0.3F, 0.6F}}, 1, 1},
      {"through", {{0.1F, 0.4F}, {0.3F, 0.4F}, {0.6F, 0.4F}}, 0, 1},
      {"twice", {{0.3F, 0.4F}, {0.6F, 0.4F}, {0.6F, 0.7F}}, 1, 1},
      {"trembling on the border", {{0.39F, 0.4F}, {0.41F, 0.4F}}, 1, 1},
  };
  for (const auto& c : cases) {
    const ZoneCounts zone = counts_of(Counter({}, {letter_l}), c.path).zones.at(0);
    EXPECT_EQ(total(zone.inside), c.inside) << c.why;
    EXPECT_EQ(total(zone.entered), c.entered) << c.why;
  }
}

TEST(Counter, CountsUnderTheUsualClassOfTheTrack) {
  Tracker tracker;
  Counter counter({CountLine{{0, 0.5F}, {1, 0.5F}}});
  for (float y = 0.2F; y < 0.8F; y += 0.02F) {
    counter.update(tracker.update({seen(0.5F, y, 0.9F, std::abs(y - 0.52F) < 0.05F ? 7 : 2)}));
  }
  EXPECT_EQ(counter.counts().lines[0].forward, (ClassCounts{{2, 1}}));
}

TEST(Counter, ExplainsWrongShapes) {
  using test::error_of;
  using test::mentions;
  EXPECT_TRUE(mentions(error_of([] { Counter({CountLine{{0, 360}, {640, 360}}}); }), {"line 1", "0,360", "fractions"}));
  EXPECT_TRUE(mentions(error_of([] { Counter({CountLine{{0.5F, 0.5F}, {0.5F, 0.5F}}}); }), {"no length"}));
  EXPECT_TRUE(mentions(error_of([] { Counter({}, {CountZone{{{0, 0}, {0.5F, 0.5F}, {1, 1}}}}); }), {"no area"}));
  EXPECT_TRUE(mentions(error_of([] { Counter({}, {CountZone{}}); }), {"zone 1", "3 or more"}));
}

TEST(Tracker, CarriesKeypointsCornersAndMasks) {
  const Detection seen = {
      {0.5F, 0.5F, 0.2F, 0.2F},  1, 0, 0.9F, {{0, 0.9F}}, {{0.1F, 0.2F, 0.3F}}, std::vector<Point>(4),
      {9, 9, 4, 4, 2, 1, {0, 1}}};
  Tracker tracker;
  tracker.update({seen});
  const Detection tracked = tracker.update({seen}).detections.at(0);
  EXPECT_EQ(tracked.keypoints.at(0).score, 0.3F);
  EXPECT_EQ(tracked.corners.size(), 4);
  EXPECT_EQ(tracked.mask.pixels, seen.mask.pixels);
}

TEST(Tracker, NeedsAThresholdOfItsOwn) {
  EXPECT_TRUE(test::mentions(test::error_of([] { const Tracker tracker({kModelDefault}); }), {"ModelInfo::threshold"}));
}

}  // namespace
}  // namespace detector
