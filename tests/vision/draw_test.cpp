#include "vision/draw.h"

#include <algorithm>
#include <limits>
#include <set>

#include "support/support.h"
#include "vision/encode.h"
#include "vision/font.h"

namespace detector {
namespace {

Image grey_field(int width, int height, PixelFormat format = PixelFormat::rgb) {
  return {width, height, format, std::vector<std::uint8_t>(static_cast<std::size_t>(width) * height * 3, 90)};
}

Image drawn(Image image, Box box, const std::string& name) {
  draw_detections(canvas_of(image), {{box, 1, 0, 0.9F, {{0, 0.9F}}}}, {name});
  return image;
}

long dark_values(const Image& image) {
  return std::count_if(image.pixels.begin(), image.pixels.end(), [](std::uint8_t value) { return value < 60; });
}

TEST(Font, EveryLetterLooksDifferentAtTheSmallestSize) {
  std::set<std::vector<std::uint8_t>> looks;
  for (char letter = ' '; letter <= '~'; ++letter) {
    Image image = grey_field(16, 18);
    draw_text(canvas_of(image), std::string(1, letter), 1, 13, 10, kBlack);
    EXPECT_TRUE(looks.insert(image.pixels).second) << letter;
  }
}

TEST(Font, NamesItCannotDrawStillTellClassesApart) {
  const struct {
    const char* why;
    const char* name;
    const char* expected;
  } cases[] = {{"ASCII", "traffic light", "traffic light"},
               {"accents", "café Łódź Straße", "cafe Lodz Strasse"},
               {"an accent after its letter, as macOS writes it", "cafe\xCC\x81", "cafe"},
               {"another script", "自行车", "#7"},
               {"mixed", "自行车 B", "#7 B"},
               {"not UTF-8", "a\xFF", "#7 a"},
               {"empty", "", "#7"}};
  for (const auto& c : cases) EXPECT_EQ(drawable_name(c.name, 7), c.expected) << c.why;
}

TEST(Draw, FramesTheBoxAndLeavesItsInside) {
  const Image image = drawn(grey_field(200, 200), {0.5F, 0.5F, 0.5F, 0.5F}, "dog");
  const auto red = [&](int x, int y) { return image.pixels[(y * 200 + x) * 3]; };
  for (const auto& [x, y] : {std::pair(50, 100), {149, 100}, {100, 50}, {100, 149}}) {
    EXPECT_EQ(red(x, y), class_colour(0).red) << x << "," << y;
  }
  for (const auto& [x, y] : {std::pair(49, 100), {150, 100}, {100, 100}, {100, 150}}) EXPECT_EQ(red(x, y), 90);
}

TEST(Draw, LettersGrowWithThePictureAndStayInsideIt) {
  const Box middle = {0.5F, 0.5F, 0.2F, 0.2F};
  const long ink = dark_values(drawn(grey_field(480, 480), middle, "dog"));
  EXPECT_GT(ink, 100);
  EXPECT_GT(dark_values(drawn(grey_field(960, 960), middle, "dog")), 3 * ink);
  EXPECT_EQ(dark_values(drawn(grey_field(480, 480), {1, 0, 0.02F, 0.2F}, "dog")), ink) << "in a corner";
}

TEST(Draw, LabelsOfBoxesInOnePlaceDoNotCoverEachOther) {
  const Box box = {0.5F, 0.5F, 0.5F, 0.5F};
  Image twice = grey_field(480, 480);
  draw_detections(canvas_of(twice), std::vector<Detection>(2, {box, 1, 0, 0.9F, {{0, 0.9F}}}), {"dog"});
  EXPECT_NEAR(dark_values(twice), 2 * dark_values(drawn(grey_field(480, 480), box, "dog")), 6);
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
  Image image = grey_field(200, 200);
  draw_detections(canvas_of(image), {detection}, {"a"});
  return image;
}

int red_at(const Image& image, int x, int y) { return image.pixels[(y * image.width + x) * 3]; }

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
    const int tint = red_at(image, 70, 100);
    EXPECT_GT(tint, 120);
    EXPECT_LT(tint, class_colour(0).red - 50) << "the picture shows through";
    EXPECT_GT(red_at(image, 50, 100), tint + 30) << "the outline";
    EXPECT_EQ(red_at(image, 100, 100), 90);
    EXPECT_EQ(red_at(image, 47, 100), 90);
  }
}

TEST(Draw, JoinsOnlyCocosKeypointsAndHidesUnsureOnes) {
  Detection detection = filling_the_picture();
  detection.keypoints.assign(17, {0.5F, 0.9F, 0.1F});
  detection.keypoints[5] = {0.25F, 0.5F, 0.9F};  // The shoulders.
  detection.keypoints[6] = {0.75F, 0.5F, 0.9F};
  EXPECT_NE(red_at(drawn(detection), 100, 100), 90);
  EXPECT_EQ(red_at(drawn(detection), 100, 180), 90);
  EXPECT_EQ(red_at(drawn(detection), 75, 140), 90) << "a limb to an unsure point";
  detection.keypoints.pop_back();
  EXPECT_EQ(red_at(drawn(detection), 100, 100), 90);
  EXPECT_NE(red_at(drawn(detection), 50, 100), 90);
}

TEST(Draw, OutlinesARotatedBoxAndLabelsItsHighestCorner) {
  Detection detection = {{0.5F, 0.5F, 0.6F, 0.4F}, 1, 0, 0.9F, {{0, 0.9F}}};
  detection.corners = {{0.2F, 0.5F}, {0.7F, 0.3F}, {0.8F, 0.5F}, {0.3F, 0.7F}};
  const Image image = drawn(detection);
  EXPECT_GT(red_at(image, 110, 120), 200);
  EXPECT_EQ(red_at(image, 159, 139), 90) << "the upright box";
  EXPECT_EQ(red_at(image, 138, 45), class_colour(0).red) << "the label is over the flatter side";
  EXPECT_EQ(red_at(image, 142, 45), 90);
}

TEST(Draw, CopesWithWildCorners) {
  Detection detection = filling_the_picture();
  detection.corners = {{-1e9F, 0.5F}, {1e9F, 0.5F}, {1e9F, 1e9F}, {std::numeric_limits<float>::quiet_NaN(), 2}};
  EXPECT_EQ(red_at(drawn(detection), 100, 100), class_colour(0).red);
}

}  // namespace
}  // namespace detector
