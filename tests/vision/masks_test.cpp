#include "vision/masks.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/random.h"
#include "support/support.h"
#include "vision/box_tree.h"

namespace detector {
namespace {

Mask mask_of(int left, int top, int width, int height, const std::function<bool(int, int)>& is_set) {
  Mask mask = {4000, 3000, left, top, width, height};
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) mask.pixels.push_back(is_set(x, y) ? 1 : 0);
  }
  return mask;
}

bool covers(const Mask& mask, int x, int y) {
  x -= mask.left;
  y -= mask.top;
  return x >= 0 && y >= 0 && x < mask.width && y < mask.height && mask.pixels[y * mask.width + x] == 1;
}

// By the even-odd rule at the pixels' centres, from coordinates with the six decimals that JSON gets.
Mask filled(const std::vector<Polygon>& polygons, const Mask& like) {
  const auto pixels = [](float fraction, int side) { return std::round(fraction * 1e6) / 1e6 * side; };
  return mask_of(like.left, like.top, like.width, like.height, [&](int column, int row) {
    const double x = like.left + column + 0.5, y = like.top + row + 0.5;
    bool inside = false;
    for (const Polygon& polygon : polygons) {
      for (std::size_t i = 0; i < polygon.size(); ++i) {
        const Point a = polygon[i], b = polygon[(i + 1) % polygon.size()];
        const double ax = pixels(a.x, like.picture_width), ay = pixels(a.y, like.picture_height);
        const double bx = pixels(b.x, like.picture_width), by = pixels(b.y, like.picture_height);
        if ((ay > y) != (by > y) && ax + (y - ay) / (by - ay) * (bx - ax) > x) inside = !inside;
      }
    }
    return inside;
  });
}

// Twice the area of the smallest triangle of three points in a row, in pixels.
double least_turn(const Polygon& polygon, const Mask& mask) {
  double least = 1e9;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Point a = polygon[i], b = polygon[(i + 1) % polygon.size()], c = polygon[(i + 2) % polygon.size()];
    const double turn = (1.0 * b.x - a.x) * (1.0 * c.y - a.y) - (1.0 * b.y - a.y) * (1.0 * c.x - a.x);
    least = std::min(least, std::abs(turn) * mask.picture_width * mask.picture_height);
  }
  return least;
}

TEST(Polygons, FillBackToAnyMask) {
  Random random(1);
  for (int trial = 0; trial < 1500; ++trial) {
    // From single pixels of noise to smooth shapes with holes.
    const float noise = random.one_of({0.0F, 0.1F, 0.5F, 20.0F}), level = random.uniform(-1, 1) * (1 + noise / 2);
    const std::vector<float> k = random.uniform(6, -0.6F, 0.6F);
    const int width = random.integer(1, 24), height = random.integer(1, 24);
    const Mask mask = mask_of(random.integer(0, 3900), random.integer(0, 2900), width, height, [&](float x, float y) {
      const float waves = std::sin(k[0] * x + k[1] * y + 9 * k[2]) + std::sin(k[3] * x + k[4] * y + 9 * k[5]);
      return waves + random.uniform(-noise, noise) > level;
    });
    const std::vector<Polygon> polygons = mask_polygons(mask);
    ASSERT_EQ(filled(polygons, mask).pixels, mask.pixels) << trial;
    // Vertices lie on a grid of tenths, so any three that are not in a line give at least 0.01.
    for (const Polygon& polygon : polygons) ASSERT_GT(least_turn(polygon, mask), 0.005) << trial;
  }
}

TEST(Polygons, HaveFewPoints) {
  const std::vector<Polygon> square = mask_polygons(mask_of(400, 300, 400, 600, [](int, int) { return true; }));
  ASSERT_EQ(square.size(), 1);
  ASSERT_EQ(square[0].size(), 4);
  EXPECT_NEAR(square[0][0].x * 4000, 400.1, 1e-3);
  EXPECT_NEAR(square[0][0].y * 3000, 300.1, 1e-3);
  EXPECT_NEAR(square[0][2].x * 4000, 799.9, 1e-3);
  EXPECT_NEAR(square[0][2].y * 3000, 899.9, 1e-3);

  const Mask ring =
      mask_of(0, 0, 120, 120, [](int x, int y) { return std::abs(std::hypot(x - 60, y - 60) - 45) < 10; });
  const std::vector<Polygon> borders = mask_polygons(ring);
  ASSERT_EQ(borders.size(), 2) << "the outside and the hole";
  EXPECT_LT(borders[0].size(), 70) << "the border has 440 pixel edges";
  EXPECT_EQ(filled(borders, ring).pixels, ring.pixels);
}

TEST(Polygons, TakeAnAbsentMaskAndRefuseABrokenOne) {
  EXPECT_TRUE(mask_polygons({}).empty());
  EXPECT_TRUE(mask_polygons({10, 10}).empty());
  EXPECT_TRUE(test::mentions(test::error_of([] { mask_polygons({10, 10, 0, 0, 3, 2, {1}}); }), {"3x2 has 1 pixels"}));
}

// The plain way: the logit of one pixel from the prototypes without their padding.
double logit_at(const Tensor& prototypes, const std::vector<float>& coefficients, const PictureFrame& frame, int x,
                int y) {
  const Shape& shape = prototypes.shape;
  const Placement& placed = frame.placement;
  const int cell = frame.input.w / shape.w;
  const auto place = [&](int pixel, int side, int margin, int covered) {
    const int first = margin / cell, last = (margin + covered - 1) / cell;
    return std::clamp((margin + (pixel + 0.5) * covered / side) / cell - 0.5, 1.0 * first, 1.0 * last);
  };
  const double u = place(x, frame.picture_width, placed.left, placed.width);
  const double v = place(y, frame.picture_height, placed.top, placed.height);
  double sum = 0;
  for (std::size_t i = 0; i < prototypes.values.size(); ++i) {
    const int column = static_cast<int>(i) % shape.w, row = static_cast<int>(i) / shape.w % shape.h;
    const double weight = std::max(0.0, 1 - std::abs(u - column)) * std::max(0.0, 1 - std::abs(v - row));
    sum += weight * prototypes.values[i] * coefficients[i / shape.pixels()];
  }
  return sum;
}

TEST(Masks, AreTheResizedLogitsAboveZeroInsideTheBox) {
  Random random(2);
  const Shape input = {3, 24, 32}, shape = {3, 6, 8};
  int set = 0, empty = 0;
  for (int trial = 0; trial < 120; ++trial) {
    const Tensor prototypes = {shape, random.uniform(shape.size(), -1, trial % 2 == 0 ? 1 : 0.4F)};
    const std::vector<float> coefficients = random.uniform(shape.c, 0, 1);
    const int width = random.integer(1, 50), height = random.integer(1, 50);
    const Preprocessing how = {random.one_of({Fit::stretch, Fit::centre, Fit::top_left}), Resampling::centres};
    const PictureFrame frame = {width, height, place_picture(width, height, input, how), input};
    // In half pixels, so that some edges fall exactly on a pixel's.
    const int left = random.integer(-9, width), right = random.integer(left, 3 * width);
    const int top = random.integer(-9, height), bottom = random.integer(top, 3 * height);
    const auto fraction = [](float halves, float side) { return halves / 2 / side; };
    const Box box =
        box_of({fraction(left, width), fraction(top, height), fraction(right, width), fraction(bottom, height)});
    const Mask mask = decode_mask(prototypes, coefficients.data(), box, frame);
    ASSERT_EQ(std::pair(mask.picture_width, mask.picture_height), std::pair(width, height));
    ASSERT_TRUE(mask.left >= 0 && mask.top >= 0 && mask.left + mask.width <= width && mask.top + mask.height <= height);
    int count = 0;
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        const bool in_box = 2 * x >= left && 2 * x < right && 2 * y >= top && 2 * y < bottom;
        ASSERT_EQ(covers(mask, x, y), in_box && logit_at(prototypes, coefficients, frame, x, y) > 0)
            << trial << " at " << x << "," << y;
        count += covers(mask, x, y) ? 1 : 0;
      }
    }
    ASSERT_EQ(mask.pixels.empty(), count == 0);
    ++(count == 0 ? empty : set);
  }
  EXPECT_GT(set, 40);
  EXPECT_GT(empty, 5);
}

TEST(Masks, HoldLittleMoreThanTheirObject) {
  const Shape input = {3, 640, 640};
  Tensor prototypes = {{1, 160, 160}, std::vector<float>(25600, -1)};
  prototypes.values[80 * 160 + 80] = 1;
  const float one = 1;
  const Mask mask = decode_mask(prototypes, &one, {0.5F, 0.5F, 1, 1},
                                {4000, 3000, place_picture(4000, 3000, input, {Fit::centre}), input});
  EXPECT_TRUE(covers(mask, 2012, 1512));
  EXPECT_LE(mask.pixels.size(), 52 * 52) << "a cell is 25 pixels wide";
}

TEST(Masks, UniteAndAreCut) {
  Mask mask;
  unite(mask, mask_of(10, 10, 2, 1, [](int x, int) { return x == 0; }));
  unite(mask, {4000, 3000});
  unite(mask, mask_of(8, 10, 3, 2, [](int, int y) { return y == 1; }));
  EXPECT_EQ(std::vector({mask.left, mask.top, mask.width, mask.height}), std::vector({8, 10, 4, 2}));
  EXPECT_EQ(mask.pixels, std::vector<std::uint8_t>({0, 0, 1, 0, 1, 1, 1, 0}));
  cut_to_box(mask, {0.00275F, 0.5F, 0.001F, 1});
  EXPECT_EQ(mask.left, 9);
  EXPECT_EQ(mask.pixels, std::vector<std::uint8_t>({0, 1, 0, 1, 1, 0}));
}

}  // namespace
}  // namespace detector
