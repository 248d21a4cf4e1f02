// What a Counter tells its listener, and how that adds up to its counts.
#include <algorithm>
#include <random>
#include <set>

#include "detector/tracking.h"
#include "support/support.h"

namespace detector {
namespace {

constexpr int kCar = 2;
constexpr int kBoat = 7;

Detection seen(float x, float y, int class_id = kCar, float score = 0.9F) {
  return {{x, y, 0.1F, 0.1F}, score, class_id, score, {{class_id, score}}};
}

// A line across the middle, and the left half as a zone, at ten frames a second.
struct Scene {
  Scene() {
    counter.listen([this](const CountEvent& event) { events.push_back(event); });
  }
  void show(const std::vector<Detection>& detections) {
    ++frame;
    counter.update(tracker.update(detections), {"road", frame, static_cast<double>(frame - 1) * 100});
  }

  Tracker tracker;
  Counter counter{{CountLine{{0, 0.5F}, {1, 0.5F}}}, {CountZone{{{0, 0}, {0.5F, 0}, {0.5F, 1}, {0, 1}}}}};
  std::vector<CountEvent> events;
  std::int64_t frame = 0;
};

TEST(Events, ACrossingCountsUnderTheClassThatItsTrackSettlesOn) {
  Scene scene;
  for (int step = 0; step < 6; ++step) scene.show({seen(0.8F, 0.45F + 0.02F * static_cast<float>(step), kBoat)});
  EXPECT_EQ(scene.counter.counts().lines[0].forward, (ClassCounts{{kBoat, 1}})) << "it counts at once";
  for (int step = 6; step < 20; ++step) scene.show({seen(0.8F, 0.45F + 0.02F * static_cast<float>(step))});
  EXPECT_EQ(scene.counter.counts().lines[0].forward, (ClassCounts{{kCar, 1}}));
  EXPECT_TRUE(scene.events.empty());
  for (int step = 0; step <= TrackOptions().max_missed; ++step) scene.show({});
  ASSERT_EQ(scene.events.size(), 1U);
  const CountEvent& event = scene.events[0];
  EXPECT_EQ(std::tuple(event.kind, event.class_id, event.frame.frame_id), std::tuple(CountEvent::forward, kCar, 5));
}

TEST(Events, AnObjectThatStaysIsReportedAfterTenSecondsAndKeepsItsClass) {
  Scene scene;
  while (scene.events.empty() && scene.frame < 1000) scene.show({seen(0.2F, 0.2F)});
  EXPECT_EQ(scene.frame, 101);
  for (int step = 0; step < 300; ++step) scene.show({seen(0.2F, 0.2F, kBoat)});
  scene.counter.finish();
  EXPECT_EQ(scene.events.size(), 1U) << "it is still inside";
  EXPECT_EQ(scene.counter.counts().zones[0].entered, (ClassCounts{{kCar, 1}}));
  EXPECT_EQ(scene.counter.counts().zones[0].inside, (ClassCounts{{kCar, 1}}));
}

TEST(Events, ATrackThatEndsInAZoneLeavesWhereItWasLastSeen) {
  for (const int empty_frames : {1, 40}) {
    Scene scene;
    for (int step = 0; step < 8; ++step) scene.show({seen(0.2F, 0.2F)});
    for (int step = 0; step < empty_frames; ++step) scene.show({});
    scene.counter.finish();
    ASSERT_EQ(scene.events.size(), 2U);
    const CountEvent& left = scene.events[1];
    EXPECT_EQ(std::tuple(left.kind, left.frame.frame_id, left.dwell_ms), std::tuple(CountEvent::leave, 8, 700.0));
  }
}

TEST(Events, AreInOrderAndAddUpToTheCounts) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<float> unit(0, 1);
    Scene scene;
    std::vector<Point> walkers(6, {0.5F, 0.5F});
    for (int frame = 0; frame < 400; ++frame) {
      std::vector<Detection> detections;
      for (std::size_t i = 0; i < walkers.size(); ++i) {
        for (float* along : {&walkers[i].x, &walkers[i].y}) {
          *along = std::clamp(*along + (unit(random) - 0.5F) * 0.05F, 0.3F, 0.7F);
        }
        const bool hidden = (frame + i * 37) % 150 < i * 10;
        if (!hidden) detections.push_back(seen(walkers[i].x, walkers[i].y, unit(random) < 0.5F ? kCar : kBoat));
      }
      scene.show(detections);
    }
    scene.counter.finish();

    std::map<CountEvent::Kind, ClassCounts> sums;
    ClassCounts visitors;
    std::set<std::int64_t> entered;
    std::int64_t frame = 0;
    for (const CountEvent& event : scene.events) {
      EXPECT_LE(std::exchange(frame, event.frame.frame_id), event.frame.frame_id) << seed;
      ++sums[event.kind][event.class_id];
      if (event.kind == CountEvent::enter && entered.insert(event.track_id).second) ++visitors[event.class_id];
    }
    const Counts& counts = scene.counter.counts();
    EXPECT_GT(scene.events.size(), 20U);
    EXPECT_EQ(sums[CountEvent::forward], counts.lines[0].forward) << seed;
    EXPECT_EQ(sums[CountEvent::backward], counts.lines[0].backward) << seed;
    EXPECT_EQ(sums[CountEvent::enter], scene.counter.visits()[0]) << seed;
    EXPECT_EQ(visitors, counts.zones[0].entered) << seed;
    for (const auto& [class_id, inside] : counts.zones[0].inside) sums[CountEvent::leave][class_id] += inside;
    EXPECT_EQ(sums[CountEvent::leave], sums[CountEvent::enter]) << seed;
  }
}

TEST(Tracker, StartsTracksByTheThresholdOfTheirClass) {
  Tracker tracker({0.5F, 30}, {{kCar, 0.1F}, {kBoat, 0.8F}});
  EXPECT_FLOAT_EQ(tracker.detection_threshold(), 0.05F);
  Detection both = seen(0.8F, 0.8F, kBoat, 0.7F);
  both.scores.insert(both.scores.begin(), {kCar, 0.3F});
  const Tracks tracks =
      tracker.update({seen(0.2F, 0.2F, kCar, 0.2F), seen(0.4F, 0.4F, kBoat, 0.7F), seen(0.6F, 0.6F, 0, 0.4F), both});
  EXPECT_EQ(tracks.classes, (std::vector{kCar, kCar}));
  EXPECT_EQ(tracks.detections.at(1).scores.size(), 1U);
}

}  // namespace
}  // namespace detector
