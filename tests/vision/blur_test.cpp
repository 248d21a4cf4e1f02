#include <random>

#include "drawing.h"
#include "support/support.h"

namespace detector {
namespace {

using test::object;
using test::Stage;
using test::value_at;

Image noise(int side) {
  Image image = test::grey_field(side, side);
  std::mt19937 random(5);
  for (std::uint8_t& value : image.pixels) value = static_cast<std::uint8_t>(random());
  return image;
}

Stage blurring(std::vector<int> classes = {}) {
  Stage stage;
  stage.style.marks = false;
  stage.style.blur = true;
  stage.style.blurred_classes = std::move(classes);
  return stage;
}

constexpr Box kLeft = {0.25F, 0.5F, 0.3F, 0.3F};
constexpr Box kRight = {0.75F, 0.5F, 0.3F, 0.3F};

// "L" and "R" for the boxes in which no noise is left.
std::string smooth_boxes(const Stage& stage) {
  const Image image = stage.drawn_on(noise(100));
  std::string found;
  for (const auto& [left, name] : {std::pair{10, 'L'}, std::pair{60, 'R'}}) {
    int roughest = 0;
    for (int y = 35; y < 65; ++y) {
      for (int x = left + 1; x < left + 30; ++x) {
        roughest = std::max(roughest, std::abs(value_at(image, x, y, 1) - value_at(image, x - 1, y, 1)));
      }
    }
    if (roughest < 16) found += name;
  }
  return found;
}

// No method can then tell which of the two it was.
TEST(Blur, APatternAndItsNegativeComeOutTheSameAtAnySize) {
  for (const int side : {20, 100, 600}) {
    Stage stage = blurring();
    stage.detections = {object({0.5F, 0.5F, 1, 1})};
    const auto blurred_squares = [&](int first) {
      Image image = test::grey_field(side, side);
      const int square = side / 20;
      for (int i = 0; i < side * side * 3; ++i) {
        image.pixels[i] = (i / 3 % side / square + i / 3 / side / square) % 2 == first ? 240 : 0;
      }
      return stage.drawn_on(image).pixels;
    };
    EXPECT_TRUE(blurred_squares(0) == blurred_squares(1)) << side;
  }
}

TEST(Blur, LeavesTheRestOfThePicture) {
  Stage stage = blurring();
  stage.detections = {object(kLeft), object({-3, 9, 0.1F, 0.1F}), object({0.25F, 0.5F, 0, 0})};
  const Image before = noise(100);
  const Image after = stage.drawn_on(before);
  for (int y = 0; y < 100; ++y) {
    for (int x = y < 31 || y >= 69 ? 0 : 44; x < 100; ++x) {
      ASSERT_EQ(value_at(after, x, y, 0), value_at(before, x, y, 0)) << x << "," << y;
    }
  }
}

TEST(Blur, TakesTheChosenClassesEvenIfHiddenOrSecond) {
  Stage stage = blurring({1});
  stage.names[1] = "dont_show face";
  stage.detections = {object(kLeft, 0), object(kRight, 1)};
  EXPECT_EQ(smooth_boxes(stage), "R");
  stage.detections[0].scores.push_back({1, 0.3F});
  EXPECT_EQ(smooth_boxes(stage), "LR");
}

TEST(Blur, CoversAnObjectBeforeItsTrackAndThroughAGap) {
  Stage stage = blurring({1});
  stage.candidates = {object(kLeft, 1)};
  EXPECT_EQ(smooth_boxes(stage), "L") << "no track yet";
  stage.candidates.clear();
  stage.show({object(kLeft, 1)}, {1});
  stage.show({object(kRight, 0)}, {1});
  EXPECT_EQ(smooth_boxes(stage), "R") << "taken for another class";
  stage.show({object(kRight, 1)}, {1});
  for (std::size_t missed = 1; missed <= kRecentFrames; ++missed) {
    stage.show({}, {});
    EXPECT_EQ(smooth_boxes(stage), missed < kRecentFrames ? "R" : "") << missed;
  }
}

}  // namespace
}  // namespace detector
