// The tracker of our own C API.
#include <cmath>
#include <cstdint>

#include "base/random.h"
#include "detector/detector_c.h"
#include "detector/tracking.h"
#include "support/support.h"

namespace detector {
namespace {

class CTracker : public ::testing::Test {
 protected:
  ~CTracker() override { detector_tracker_free(tracker); }

  std::vector<detector_track> update(const std::vector<detector_detection>& rows, std::int64_t elapsed = 1) {
    const detector_track* tracks = nullptr;
    std::size_t count = 0;
    EXPECT_EQ(detector_tracker_update(tracker, rows.data(), rows.size(), elapsed, &tracks, &count, &error),
              DETECTOR_OK);
    return {tracks, tracks + count};
  }

  std::vector<std::int64_t> missing() {
    const std::int64_t* ids = nullptr;
    std::size_t count = 0;
    EXPECT_EQ(detector_tracker_missing(tracker, &ids, &count, &error), DETECTOR_OK);
    return {ids, ids + count};
  }

  detector_track_options options = DETECTOR_TRACK_OPTIONS_INIT;
  detector_tracker* tracker = nullptr;
  detector_error error{};
};

TEST_F(CTracker, GivesTheTracksOfTheCppApi) {
  options.threshold = 0.4F;
  options.max_missed = 2;
  ASSERT_EQ(detector_tracker_open(&options, &tracker, &error), DETECTOR_OK);
  Tracker twin({0.4F, 2});
  EXPECT_EQ(detector_tracker_detection_threshold(tracker), twin.detection_threshold());
  Random random(5);
  std::int64_t last_id = 0;
  for (int frame = 0; frame < 60; frame += 1 + frame % 2) {
    std::vector<Detection> objects;
    std::vector<detector_detection> rows;
    for (int lane = 0; lane < 6; ++lane) {
      const std::vector<float> scores = random.uniform(3, 0.1F, 1);
      if (scores[2] < 0.6F) continue;
      const Box box{0.1F + 0.01F * static_cast<float>(frame), 0.1F + 0.15F * static_cast<float>(lane), 0.1F, 0.1F};
      const int best = scores[1] > scores[0] ? 1 : 0;
      objects.push_back({box, 1, best, scores[best], {{0, scores[0]}, {1, scores[1]}}});
      for (const int id : {0, 1}) rows.push_back({box.x, box.y, box.w, box.h, scores[id], id});
    }
    const int elapsed = 1 + frame % 2;
    const Tracks expected = twin.update(objects, elapsed);
    const std::vector<detector_track> tracks = update(rows, elapsed);
    ASSERT_EQ(tracks.size(), expected.ids.size());
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      EXPECT_EQ(tracks[i].id, expected.ids[i]);
      EXPECT_EQ(tracks[i].class_id, expected.classes[i]);
      for (const detector_detection& row : {tracks[i].detection, rows.at(tracks[i].index)}) {
        EXPECT_EQ(row.y, expected.detections[i].box.y);
        EXPECT_EQ(row.confidence, expected.detections[i].confidence);
      }
      last_id = std::max(last_id, tracks[i].id);
    }
    EXPECT_EQ(missing(), expected.missing);
  }
  EXPECT_GT(last_id, 6) << "tracks have ended, and others begun";
}

TEST_F(CTracker, KeepsAnIdOverAFrameWithoutDetections) {
  ASSERT_EQ(detector_tracker_open(nullptr, &tracker, &error), DETECTOR_OK);
  const detector_detection weak{0.2F, 0.2F, 0.1F, 0.1F, 0.15F, 0};
  const detector_detection strong{0.5F, 0.5F, 0.1F, 0.1F, 0.9F, 2};
  EXPECT_EQ(update({weak, strong}).at(0).index, 1U);
  EXPECT_TRUE(update({}).empty());
  EXPECT_EQ(missing(), std::vector<std::int64_t>{1});
  EXPECT_EQ(update({strong}).at(0).id, 1);
}

TEST_F(CTracker, ReportsWrongArguments) {
  options.max_missed = -1;
  EXPECT_EQ(detector_tracker_open(&options, &tracker, &error), DETECTOR_FAILED);
  EXPECT_TRUE(test::mentions(error.message, {"may miss is -1"}));
  options.struct_size = 4;
  EXPECT_EQ(detector_tracker_open(&options, &tracker, &error), DETECTOR_INVALID_ARGUMENT);
  EXPECT_EQ(tracker, nullptr);
  const detector_track* tracks = nullptr;
  std::size_t count = 1;
  EXPECT_EQ(detector_tracker_update(tracker, nullptr, 0, 1, &tracks, &count, &error), DETECTOR_INVALID_ARGUMENT);
  EXPECT_EQ(count, 0U);
  EXPECT_EQ(detector_tracker_detection_threshold(tracker), 0);
  ASSERT_EQ(detector_tracker_open(nullptr, &tracker, &error), DETECTOR_OK);
  const detector_detection wrong[] = {{0, 0, 1, 1, NAN, 0}, {0, 0, 1, 1, 1, -1}};
  for (const detector_detection* rows : {wrong, wrong + 1, static_cast<const detector_detection*>(nullptr)}) {
    EXPECT_EQ(detector_tracker_update(tracker, rows, 1, 1, &tracks, &count, &error), DETECTOR_INVALID_ARGUMENT);
  }
}

}  // namespace
}  // namespace detector
