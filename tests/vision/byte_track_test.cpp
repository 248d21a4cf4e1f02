#include "vision/byte_track.h"

#include <cmath>
#include <limits>

#include "support/support.h"
#include "vision/rotated_box.h"

namespace detector {
namespace {

using Ids = std::vector<std::int64_t>;
using Frames = std::vector<std::vector<Detection>>;

constexpr int kWidth = 1000;
constexpr int kHeight = 500;

// 100 pixels wide and 100 high.
Detection at(float x, float score = 0.9F, int class_id = 0) {
  return {{x, 0.5F, 0.1F, 0.2F}, score, class_id, score, {{class_id, score}}};
}

Tracks last_of(const Frames& frames, const ByteTrackOptions& options = {}) {
  ByteTracker tracker(options);
  Tracks tracks;
  for (const std::vector<Detection>& frame : frames) tracks = tracker.update(frame, kWidth, kHeight);
  return tracks;
}

TEST(ByteTrack, GivesTheIdsThatItsRulesDemand) {
  const Detection a = at(0.2F);
  const Detection b = at(0.5F, 0.8F);
  const Detection c = at(0.8F, 0.7F);
  const Detection weak = at(0.2F, 0.2F);
  const struct {
    const char* why;
    Frames frames;
    Ids ids;
  } cases[] = {
      {"the first frame's tracks are shown at once, the surest first", {{b, a}, {b}}, {2}},
      {"a later track waits for a second box", {{a}, {a, b}}, {1}},
      {"an empty first frame is the first all the same", {{}, {a}}, {}},
      {"a track that was never confirmed uses up an id", {{}, {a}, {}, {a}, {a}}, {2}},
      {"a weak box starts no track", {{weak}, {weak}}, {}},
      {"a score at the threshold is strong", {{at(0.2F, 0.25F)}}, {1}},
      {"a weak box continues a track", {{a}, {weak}}, {1}},
      {"but not at the low threshold", {{a}, {at(0.2F, 0.1F)}}, {}},
      {"nor at an IoU under a half", {{a}, {at(0.24F, 0.2F)}}, {}},
      {"nor a lost track", {{a}, {}, {weak}}, {}},
      {"nor an unconfirmed one", {{}, {a}, {weak}}, {}},
      {"an IoU of 0.43 is enough for a sure box", {{a}, {at(0.24F)}}, {1}},
      {"but not times a score of 0.4", {{a}, {at(0.24F, 0.4F)}}, {}},
      {"classes do not matter", {{a}, {at(0.2F, 0.9F, 7)}}, {1}},
      {"tracks that come back go last, in the order of their loss", {{a, b, c}, {a, c}, {c}, {a, b, c}}, {3, 2, 1}},
      {"and after those that start in their frame", {{a}, {}, {a, b}, {a, b}}, {2, 1}},
      {"of two tracks in one place, a younger lost one ends", {{a}, {a, a}, {a, a}, {a}, {a, a}}, {1}},
  };
  for (const auto& each : cases) EXPECT_EQ(last_of(each.frames).ids, each.ids) << each.why;
}

TEST(ByteTrack, FollowsItsOptions) {
  const auto with = [](auto member, auto value) {
    ByteTrackOptions options;
    options.*member = value;
    return options;
  };
  using Options = ByteTrackOptions;
  EXPECT_EQ(last_of({{at(0.2F, 0.4F)}}, with(&Options::high_threshold, 0.5F)).ids, Ids{});
  EXPECT_EQ(last_of({{at(0.2F, 0.4F)}}, with(&Options::new_threshold, 0.5F)).ids, Ids{});
  EXPECT_EQ(last_of({{at(0.2F)}, {at(0.2F, 0.08F)}}, with(&Options::low_threshold, 0.05F)).ids, Ids{1});
  EXPECT_EQ(last_of({{at(0.2F)}, {at(0.24F)}}, with(&Options::match_threshold, 0.5F)).ids, Ids{});
  EXPECT_EQ(last_of({{at(0.2F)}, {at(0.24F, 0.4F)}}, with(&Options::fuse_score, false)).ids, Ids{1});
}

TEST(ByteTrack, KeepsALostTrackForOneFrameBeyondItsBufferButOnlyOnce) {
  ByteTrackOptions options;
  options.buffer = 2;
  const std::vector<Detection> seen = {at(0.2F)};
  EXPECT_EQ(last_of({seen, {}, {}, {}}, options).missing, Ids{1});
  EXPECT_EQ(last_of({seen, {}, {}, {}, seen}, options).ids, Ids{1});
  EXPECT_EQ(last_of({seen, {}, {}, {}, {}}, options).missing, Ids{});
  EXPECT_EQ(last_of({seen, {}, {}, seen, {}}, options).missing, Ids{1});
  EXPECT_EQ(last_of({seen, {}, {}, {}, seen, {}}, options).missing, Ids{});
}

// For a height of 100, the first prediction of a length has a variance of 10² + 6.25² + 5², and a box one of 5².
TEST(ByteTrack, GivesTheFiltersBox) {
  const float gain = 164.0625F / 189.0625F;
  const float ratio_gain = 0.0002F / 0.0102F;
  Detection second = at(0.21F);
  second.box.h = 0.22F;
  const Box box = last_of({{at(0.2F)}, {second}}).detections.at(0).box;
  const float height = 100 + 10 * gain;
  EXPECT_NEAR(box.x * kWidth, 200 + 10 * gain, 1e-3);
  EXPECT_NEAR(box.h * kHeight, height, 1e-3);
  EXPECT_NEAR(box.w * kWidth, height * (1 + ratio_gain * (100 / 110.0F - 1)), 1e-3);
}

TEST(ByteTrack, FindsAnObjectThatMovedOnWhileItWasHidden) {
  Frames frames(20);
  for (const int i : {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 19}) frames[i] = {at(0.1F + 0.02F * static_cast<float>(i))};
  const Tracks tracks = last_of(frames);
  ASSERT_EQ(tracks.ids, Ids{1});
  EXPECT_NEAR(tracks.detections[0].box.x, 0.48F, 0.002);
}

TEST(ByteTrack, KeepsADetectionsShapesAndCountsTheCommonestClass) {
  Detection last = at(0.2F, 0.6F, 3);
  last.keypoints = {{0.25F, 0.5F, 1}};
  const Tracks tracks = last_of({{at(0.2F)}, {at(0.2F)}, {last}});
  EXPECT_EQ(tracks.classes, std::vector<int>{0});
  EXPECT_EQ(tracks.detections.at(0).class_id, 3);
  EXPECT_EQ(tracks.detections.at(0).confidence, 0.6F);
  EXPECT_EQ(tracks.detections.at(0).keypoints.at(0).x, 0.25F);
}

TEST(ByteTrack, TakesTheSurerClassOfAWeakBox) {
  Detection both = at(0.2F, 0.2F, 5);
  both.scores.insert(both.scores.begin(), {1, 0.15F});
  const Tracks tracks = last_of({{at(0.2F)}, {both}});
  ASSERT_EQ(tracks.detections.at(0).scores.size(), 1U);
  EXPECT_EQ(tracks.detections[0].class_id, 5);
}

TEST(ByteTrack, TellsCrossedRotatedBoxesApart) {
  const auto bar = [](const RotatedBox& rotated, float score) {
    Detection detection = at(0, score);
    for (const Point corner : corners_of(rotated)) detection.corners.push_back({corner.x / kWidth, corner.y / kHeight});
    detection.box = box_around(detection.corners);
    return detection;
  };
  const float eighth = std::atan(1.0F);
  const RotatedBox falling = {{500, 250, 200, 20}, eighth};
  const RotatedBox rising = {{500, 250, 200, 20}, -eighth};
  const RotatedBox also_rising = {{500, 250, 20, 200}, eighth};
  const Tracks tracks = last_of({{bar(falling, 0.9F), bar(rising, 0.8F)}, {bar(also_rising, 0.9F)}});
  ASSERT_EQ(tracks.ids, Ids{2});
  const std::vector<Point>& corners = tracks.detections[0].corners;
  EXPECT_NEAR(std::hypot((corners[1].x - corners[0].x) * kWidth, (corners[1].y - corners[0].y) * kHeight), 200, 0.01);
}

TEST(ByteTrack, IgnoresBoxesWithoutAreaInThePicture) {
  EXPECT_EQ(last_of({{at(1.2F), at(std::numeric_limits<float>::quiet_NaN()), at(0.5F, 0.3F)}}).ids, Ids{1});
}

}  // namespace
}  // namespace detector
