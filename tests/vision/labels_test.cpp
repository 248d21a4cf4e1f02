#include <algorithm>
#include <random>

#include "drawing.h"
#include "support/support.h"
#include "vision/draw_counts.h"
#include "vision/draw_labels.h"

namespace detector {
namespace {

using test::object;
using test::Stage;

constexpr Canvas kFrame = {nullptr, 1280, 720};

Box in_frame(float left, float top, float width, float height) {
  return {(left + width / 2) / 1280, (top + height / 2) / 720, width / 1280, height / 720};
}

std::vector<Label> labels_of(const Stage& stage) { return lay_out_labels(kFrame, stage.scene(), stage.style); }

bool lies_within(const Rect& rect, const Canvas& canvas) {
  return rect.left >= 0 && rect.top >= 0 && rect.right <= canvas.width && rect.bottom <= canvas.height;
}

TEST(Labels, InACrowdCoverNoLabelNoSmallBoxAndNothingReserved) {
  std::mt19937 random(7);
  std::uniform_real_distribution<float> unit;
  for (const Canvas canvas : {kFrame, Canvas{nullptr, 320, 240}, Canvas{nullptr, 4000, 3000}}) {
    Stage stage;
    for (int i = 0; i < 150; ++i) {
      const float side = 0.01F + 0.3F * unit(random) * unit(random) * unit(random);
      stage.detections.push_back(object({unit(random), unit(random), side, side * (0.5F + unit(random))}, i % 2));
    }
    const Rect panel = {0, 0, canvas.width / 4, canvas.height / 4};
    const std::vector<Label> labels = lay_out_labels(canvas, stage.scene(), stage.style, {panel});
    EXPECT_GT(labels.size(), canvas.width < 1000 ? 10 : 100);
    for (const Label& label : labels) {
      const Rect& plate = label.plate;
      EXPECT_TRUE(lies_within(plate, canvas));
      EXPECT_FALSE(plate.meets(panel));
      const Rect own = canvas.rect_of(stage.detections[label.index].box);
      EXPECT_TRUE(plate.meets({own.left - 1, own.top - 1, own.right + 1, own.bottom + 1})) << "it touches its box";
      for (const Label& other : labels) EXPECT_TRUE(&other == &label || !plate.meets(other.plate));
      for (const Detection& detection : stage.detections) {
        const Rect box = canvas.rect_of(detection.box);
        EXPECT_FALSE(std::max(box.width(), box.height()) < 2 * plate.height() && plate.meets(box));
      }
    }
  }
}

TEST(Labels, ShrinkIfTheGivenSizeLeavesNoneAnyRoom) {
  Stage stage;
  stage.style.font_size = 200;
  stage.detections = {object({0.5F, 0.5F, 0.5F, 0.5F})};
  EXPECT_EQ(lay_out_labels({nullptr, 400, 300}, stage.scene(), stage.style).size(), 1U);
}

TEST(Labels, ShortenToFitTheirBoxes) {
  const auto label_for = [](float width, const std::vector<std::int64_t>& ids) {
    Stage stage;
    stage.show({object(in_frame(100, 100, width, 80))}, ids);
    return labels_of(stage).at(0);
  };
  EXPECT_EQ(label_for(200, {12}).caption.text, "#12 dog 90%");
  EXPECT_EQ(label_for(70, {12}).caption.text, "#12 dog");
  EXPECT_EQ(label_for(20, {12}).caption.text, "#12");
  EXPECT_EQ(label_for(20, {}).caption.text, "dog");
  for (int width = 40; width < 200; ++width) EXPECT_LE(label_for(static_cast<float>(width), {}).plate.width(), width);
}

TEST(Labels, SayWhatTheStyleAsksAtItsSize) {
  Stage stage;
  stage.show({object(in_frame(100, 100, 600, 200))}, {3});
  stage.detections[0].scores = {{0, 0.4F}, {1, 0.9F}};
  EXPECT_EQ(labels_of(stage).at(0).caption.text, "#3 traffic light 90%, dog 40%");
  stage.style.confidences = false;
  stage.style.font_size = 25;
  EXPECT_EQ(labels_of(stage).at(0).caption.text, "#3 traffic light, dog");
  EXPECT_EQ(labels_of(stage).at(0).caption.size, 18);
  stage.style.names = false;
  EXPECT_EQ(labels_of(stage).at(0).caption.text, "#3");
  stage.style.ids = false;
  EXPECT_TRUE(labels_of(stage).empty());
}

TEST(Labels, AThumbnailKeepsItsLabel) {
  Stage stage;
  stage.detections = {object({0.5F, 0.5F, 0.9F, 0.9F})};
  for (const int side : {40, 48, 64, 96}) {
    EXPECT_EQ(lay_out_labels({nullptr, side, side}, stage.scene(), stage.style).size(), 1) << side;
  }
}

// One box trembles around the width that its label needs, and a small one in and out of the label's way.
TEST(Labels, OfTremblingTracksStaySteady) {
  Stage stage;
  stage.show({object(in_frame(100, 100, 600, 80))}, {1});
  const Rect full = labels_of(stage).at(0).plate;
  const auto changes = [&](bool remember) {
    stage.trails = {};
    std::mt19937 random(3);
    int count = 0;
    Rect last;
    for (int frame = 0; frame < 100; ++frame) {
      const auto tremble = [&](int around) { return static_cast<float>(around + static_cast<int>(random() % 4) - 2); };
      if (!remember) stage.trails = {};
      stage.show({object(in_frame(100, 100, tremble(full.width()), 80)), object(in_frame(tremble(81), 80, 20, 15))},
                 {1, 2});
      const Rect plate = labels_of(stage).at(0).plate;
      count += static_cast<int>(plate.top != last.top || plate.width() != last.width());
      last = plate;
    }
    return count;
  };
  EXPECT_GT(changes(false), 30);
  EXPECT_LE(changes(true), 4);
}

TEST(CountsDrawing, ThePanelAndTheTagsOfPlacesThatCoincideStayApart) {
  for (const Canvas canvas : {kFrame, Canvas{nullptr, 320, 240}}) {
    for (const int lines : {2, 40}) {
      Stage stage;
      stage.counts.lines.assign(lines, {{{0, 0.8F}, {1, 0.8F}, "a gate with a long name"}, {{0, 123456}, {1, 7}}, {}});
      stage.counts.zones.push_back({{{{0, 0.8F}, {1, 0.8F}, {1, 1}}}, {{1, 1}}, {{1, 2}}});
      const std::vector<Rect> plates = CountsDrawing(canvas, stage.counts, stage.names, stage.style).plates();
      EXPECT_GE(plates.size(), lines == 2 ? 4 : 3);
      for (const Rect& plate : plates) {
        EXPECT_TRUE(lies_within(plate, canvas)) << canvas.width << " " << lines;
        for (const Rect& other : plates) EXPECT_TRUE(&other == &plate || !plate.meets(other));
      }
    }
  }
}

}  // namespace
}  // namespace detector
