#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "drawing.h"
#include "support/support.h"
#include "vision/colours.h"
#include "vision/encode.h"

namespace detector {
namespace {

using test::grey_field;
using test::object;
using test::Stage;

Image drawn(Image image, Box box, const std::string& name) {
  Stage stage;
  stage.detections = {object(box)};
  stage.names = {name};
  return stage.drawn_on(std::move(image));
}

// The first class is blue, and its labels are written in white.
int blue_at(const Image& image, int x, int y) { return test::value_at(image, x, y, 2); }

long white_pixels(const Image& image) {
  long count = 0;
  for (std::size_t i = 0; i < image.pixels.size(); i += 3) count += static_cast<long>(image.pixels[i] > 160);
  return count;
}

double distance(Colour a, Colour b) { return std::hypot(a.red - b.red, a.green - b.green, a.blue - b.blue); }

TEST(Colours, AnyTwoOfTheFirstClassesOrOfNearbyTracksDiffer) {
  for (int a = 0; a < 128; ++a) {
    for (int b = 0; b < a; ++b)
      EXPECT_GT(distance(class_colour(a), class_colour(b)), a < 20 ? 50 : 16) << a << " " << b;
    for (int step = 1; step < 20; ++step) EXPECT_GT(distance(track_colour(a + 1), track_colour(a + 1 + step)), 50);
  }
}

TEST(Colours, CarsPeopleAndDogsDifferInHue) {
  const auto hue = [](int class_id) {
    const auto [red, green, blue] = class_colour(class_id);
    return std::atan2(std::sqrt(3) * (green - blue), 2 * red - green - blue) * 180 / M_PI;
  };
  for (const auto& [a, b] : {std::pair{2, 0}, {2, 16}, {0, 16}, {6, 14}, {6, 11}, {14, 11}}) {  // COCO, then VOC.
    EXPECT_GT(std::abs(std::remainder(hue(a) - hue(b), 360)), 55) << a << " " << b;
  }
}

TEST(Colours, TextStandsOutOnEach) {
  const auto luminance = [](Colour colour) {
    const auto linear = [](double v) { return v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4); };
    return 0.05 + 0.2126 * linear(colour.red / 255.0) + 0.7152 * linear(colour.green / 255.0) +
           0.0722 * linear(colour.blue / 255.0);
  };
  for (int id = 0; id < 128; ++id) {
    const double ratio = luminance(class_colour(id)) / luminance(text_colour_on(class_colour(id)));
    EXPECT_GE(std::max(ratio, 1 / ratio), 3) << id;
  }
}

TEST(Draw, FramesTheBoxAndLeavesItsInside) {
  const Image image = drawn(grey_field(200, 200), {0.5F, 0.5F, 0.5F, 0.5F}, "dog");
  for (const auto& [x, y] : {std::pair(50, 100), {149, 100}, {100, 50}, {100, 149}}) {
    EXPECT_EQ(blue_at(image, x, y), class_colour(0).blue) << x << "," << y;
  }
  for (const auto& [x, y] : {std::pair(49, 100), {150, 100}, {100, 100}, {100, 150}})
    EXPECT_EQ(blue_at(image, x, y), 90);
}

TEST(Draw, LettersGrowWithThePictureAndStayInsideIt) {
  const Box middle = {0.5F, 0.5F, 0.2F, 0.2F};
  const long ink = white_pixels(drawn(grey_field(480, 480), middle, "dog"));
  EXPECT_GT(ink, 30);
  EXPECT_GT(white_pixels(drawn(grey_field(1600, 1600), middle, "dog")), 3 * ink);
  EXPECT_EQ(white_pixels(drawn(grey_field(480, 480), {0.9F, 0, 0.2F, 0.1F}, "dog")), ink) << "in a corner";
}

TEST(Draw, TheStyleSetsTheLinesWidthAndColour) {
  Stage stage;
  stage.style.line_width = 7;
  stage.style.colour_by_track = true;
  stage.show({object({0.5F, 0.5F, 0.5F, 0.5F})}, {3});
  const Image image = stage.drawn_on(grey_field(200, 200));
  EXPECT_EQ(blue_at(image, 56, 100), track_colour(3).blue);
  EXPECT_EQ(blue_at(image, 57, 100), 90);
  stage.style.boxes = false;
  EXPECT_EQ(blue_at(stage.drawn_on(grey_field(200, 200)), 56, 100), 90);
}

TEST(Draw, ATrailShowsTheLastFramesOfItsOwnTrack) {
  for (const int trail : {0, 5, 30}) {
    Stage stage;
    stage.style.trail = trail;
    for (int frame = 0; frame <= 36; ++frame) {  // From x = 10 to 190. The tracks change places in the list.
      const float x = 0.05F + 0.025F * static_cast<float>(frame);
      const Detection upper = object({x, 0.2525F, 0.04F, 0.04F});
      const Detection lower = object({x, 0.7525F, 0.04F, 0.04F});
      frame % 2 == 0 ? stage.show({upper, lower}, {1, 2}) : stage.show({lower, upper}, {2, 1});
    }
    const Image image = stage.drawn_on(grey_field(200, 200));
    EXPECT_EQ(blue_at(image, 178, 50) > 200, trail >= 5);
    EXPECT_EQ(blue_at(image, 100, 150) > 200, trail >= 30);
    EXPECT_EQ(blue_at(image, 30, 50), 90);
    for (int x = 0; x < 200; ++x) ASSERT_EQ(blue_at(image, x, 100), 90);
    EXPECT_LE(stage.trails.frames(), 30);
  }
}

TEST(Draw, IdsCountsAndNamesOfPlacesShow) {
  const auto picture = [](const std::vector<std::int64_t>& ids, std::int64_t count, const std::string& name) {
    Stage stage;
    stage.show({object({0.7F, 0.5F, 0.3F, 0.2F})}, ids);
    stage.counts.lines = {{{{0, 0.8F}, {1, 0.8F}, name}, {{0, count}}, {}}};
    const Image image = stage.drawn_on(grey_field(400, 200));
    EXPECT_GT(test::value_at(image, 390, 160, 0), 200) << "the line";
    return image.pixels;
  };
  EXPECT_EQ((std::set{picture({}, 1, ""), picture({1}, 1, ""), picture({2}, 1, ""), picture({2}, 2, ""),
                      picture({2}, 2, "Gate")})
                .size(),
            5);
}

TEST(Draw, BgrGetsTheSameColours) {
  const Box box = {0.5F, 0.5F, 0.5F, 0.5F};
  EXPECT_EQ(to_rgb(drawn(grey_field(80, 60, PixelFormat::bgr), box, "dog").view()).pixels,
            drawn(grey_field(80, 60), box, "dog").pixels);
}

TEST(Draw, CopesWithWildBoxesAndHidesClasses) {
  const Box endless = {0.5F, std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity(), 1e30F};
  EXPECT_NE(drawn(grey_field(1, 1), endless, std::string(100000, 'W')).pixels, grey_field(1, 1).pixels);
  EXPECT_EQ(drawn(grey_field(40, 40), {0.5F, 0.5F, 0.5F, 0.5F}, "dont_show cat").pixels, grey_field(40, 40).pixels);
}

// Its label is at the top left, out of the way.
Detection filling_the_picture() { return {{0.5F, 0.5F, 1, 1}, 1, 0, 0.9F, {{0, 0.9F}}}; }

Image drawn(const Detection& detection) {
  Stage stage;
  stage.detections = {detection};
  stage.names = {"a"};
  return stage.drawn_on(grey_field(200, 200));
}

TEST(Draw, TintsAMaskButNotItsHoleAtAnyScale) {
  for (const int side : {200, 100}) {
    Detection detection = filling_the_picture();
    const int size = side / 2;
    detection.mask = {side, side, side / 4, side / 4, size, size};
    for (int i = 0; i < size * size; ++i) {
      const bool in_hole = i % size * 5 / size == 2 && i / size * 5 / size == 2;
      detection.mask.pixels.push_back(in_hole ? 0 : 1);
    }
    const Image image = drawn(detection);
    const int tint = blue_at(image, 70, 100);
    EXPECT_GT(tint, 120);
    EXPECT_LT(tint, class_colour(0).blue - 50) << "the picture shows through";
    EXPECT_GT(blue_at(image, 50, 100), tint + 30) << "the outline";
    EXPECT_EQ(blue_at(image, 100, 100), 90);
    EXPECT_EQ(blue_at(image, 47, 100), 90);
  }
}

TEST(Draw, JoinsOnlyCocosKeypointsAndHidesUnsureOnes) {
  Detection detection = filling_the_picture();
  detection.keypoints.assign(17, {0.5F, 0.9F, 0.1F});
  detection.keypoints[5] = {0.25F, 0.5F, 0.9F};  // The shoulders.
  detection.keypoints[6] = {0.75F, 0.5F, 0.9F};
  EXPECT_NE(blue_at(drawn(detection), 100, 100), 90);
  EXPECT_EQ(blue_at(drawn(detection), 100, 180), 90);
  EXPECT_EQ(blue_at(drawn(detection), 75, 140), 90) << "a limb to an unsure point";
  detection.keypoints.pop_back();
  EXPECT_EQ(blue_at(drawn(detection), 100, 100), 90);
  EXPECT_NE(blue_at(drawn(detection), 50, 100), 90);
}

TEST(Draw, OutlinesARotatedBoxAndLabelsItsHighestCorner) {
  Detection detection = {{0.5F, 0.5F, 0.6F, 0.4F}, 1, 0, 0.9F, {{0, 0.9F}}};
  detection.corners = {{0.2F, 0.5F}, {0.7F, 0.3F}, {0.8F, 0.5F}, {0.3F, 0.7F}};
  const Image image = drawn(detection);
  EXPECT_GT(blue_at(image, 110, 120), 200);
  EXPECT_EQ(blue_at(image, 159, 139), 90) << "the upright box";
  EXPECT_EQ(blue_at(image, 138, 50), class_colour(0).blue) << "the label is over the flatter side";
  EXPECT_EQ(blue_at(image, 142, 50), 90);
}

TEST(Draw, CopesWithWildCorners) {
  Detection detection = filling_the_picture();
  detection.corners = {{-1e9F, 0.5F}, {1e9F, 0.5F}, {1e9F, 1e9F}, {std::numeric_limits<float>::quiet_NaN(), 2}};
  EXPECT_EQ(blue_at(drawn(detection), 100, 100), class_colour(0).blue);
}

}  // namespace
}  // namespace detector
