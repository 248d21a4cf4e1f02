#include <algorithm>
#include <cmath>
#include <random>

#include "support/support.h"
#include "vision/box_tree.h"
#include "vision/nms.h"
#include "vision/rotated_box.h"
#include "vision/seams.h"
#include "vision/tiles.h"

namespace detector {
namespace {

constexpr Shape kInput = {3, 320, 320};

Edges edges_in_pixels(const Tile& tile) {
  return {static_cast<float>(tile.left), static_cast<float>(tile.top), static_cast<float>(tile.left + tile.width),
          static_cast<float>(tile.top + tile.height)};
}

Box box_within(const Edges& object, const Tile& tile) {
  const Edges window = edges_in_pixels(tile);
  const float left = std::max(object.left, window.left), right = std::min(object.right, window.right);
  const float top = std::max(object.top, window.top), bottom = std::min(object.bottom, window.bottom);
  const auto width = static_cast<float>(tile.width), height = static_cast<float>(tile.height);
  return {((left + right) / 2 - window.left) / width, ((top + bottom) / 2 - window.top) / height,
          (right - left) / width, (bottom - top) / height};
}

// A detector that reports each part of an object in the tiles from `first_tile` on, with any score.
std::vector<std::vector<Detection>> parts_of(const std::vector<Edges>& objects, const std::vector<Tile>& tiles,
                                             std::size_t first_tile) {
  std::mt19937 random(1);
  std::vector<std::vector<Detection>> found(tiles.size());
  for (std::size_t i = first_tile; i < tiles.size(); ++i) {
    for (const Edges& object : objects) {
      if (shared_area(object, edges_in_pixels(tiles[i])) == 0) continue;
      const float score = 0.3F + static_cast<float>(random() % 70) / 100;
      found[i].push_back({box_within(object, tiles[i]), 1, 0, score, {{0, score}}});
    }
  }
  return found;
}

std::vector<Edges> crowd(int across, int down, float step, float size) {
  std::vector<Edges> objects;
  for (int y = 0; y < down; ++y) {
    for (int x = 0; x < across; ++x) {
      const float left = 7 + step * static_cast<float>(x), top = 7 + step * static_cast<float>(y);
      objects.push_back({left, top, left + size, top + size});
    }
  }
  return objects;
}

TEST(Tiles, CoverAnyPictureWithTheOverlapAsked) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const int width = 1 + static_cast<int>(random() % 6000), height = 1 + static_cast<int>(random() % 2000);
    const TileOptions options = {trial % 2 * (200 + static_cast<int>(random() % 800)),
                                 static_cast<float>(trial % 5) / 8};
    const std::vector<Tile> tiles = plan_tiles(width, height, kInput, options);
    SCOPED_TRACE(trial);
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      const Tile& tile = tiles[i];
      const Tile& before = tiles[i == 0 ? 0 : i - 1];
      ASSERT_TRUE(tile.left >= 0 && tile.top >= 0 && tile.left + tile.width <= width &&
                  tile.top + tile.height <= height);
      if (tile.left > 0) {
        ASSERT_GE(before.left + before.width - tile.left + 1, options.overlap * tile.width);
        continue;
      }
      ASSERT_EQ(before.left + before.width, width);
      ASSERT_GE(before.top + before.height - tile.top + 1, options.overlap * tile.height);
      ASSERT_TRUE(tile.top > 0 || before.top + before.height == height);
    }
    ASSERT_EQ(tiles.back().left + tiles.back().width, width);
    ASSERT_EQ(tiles.back().top + tiles.back().height, height);
  }
}

TEST(Tiles, SuitThePicture) {
  EXPECT_EQ(plan_tiles(500, 375, kInput, {}).size(), 1) << "a small picture has only its own pass";
  const Tile strip = plan_tiles(8000, 400, kInput, {}).back();
  EXPECT_EQ(strip.height, 400);
  EXPECT_LT(strip.width, 800);
  const Tile wide = plan_tiles(4000, 4000, {3, 256, 512}, {1000, 0.25F}).back();
  EXPECT_EQ(std::pair(wide.width, wide.height), std::pair(1000, 500)) << "the network's shape";
  EXPECT_TRUE(test::mentions(test::error_of([] { plan_tiles(9000, 9000, kInput, {32, 0.9F}); }), {"limit of 65536"}));
}

TEST(Tiles, AViewPointsIntoThePicture) {
  const std::vector<std::uint8_t> pixels(400);
  const ImageView view = view_of({pixels.data(), 10, 10, PixelFormat::bgr, 40}, {2, 3, 4, 5});
  EXPECT_EQ(view.pixels, &pixels[126]);
  EXPECT_EQ(view.row_bytes, 40);
}

TEST(Seams, EachObjectGetsOneBox) {
  const struct {
    const char* why;
    std::vector<Edges> objects;
    float overlap = 0.25F;
  } cases[] = {
      {"on a corner of four tiles", {{380, 380, 560, 560}}},
      {"across many tiles", {{50, 80, 1400, 1100}}},
      {"long and thin", {{20, 600, 1480, 640}}},
      {"a small one before a large one", {{50, 80, 1400, 1100}, {600, 600, 680, 700}}},
      {"two large ones side by side", {{50, 80, 700, 1100}, {700, 80, 1400, 1100}}},
      {"a crowd that touches", crowd(24, 19, 61, 61)},
      {"a crowd that overlaps", crowd(14, 11, 97, 120)},
      {"tiles that only touch", {{100, 100, 1300, 200}}, 0},
  };
  for (const auto& c : cases) {
    const std::vector<Tile> tiles = plan_tiles(1500, 1200, kInput, {500, c.overlap});
    for (const std::size_t first_tile : {0, 1}) {
      const std::vector<Detection> merged = merge_tiles(tiles, parts_of(c.objects, tiles, first_tile), {});
      EXPECT_EQ(merged.size(), c.objects.size()) << c.why << ", from tile " << first_tile;
      const auto is_found = [&](const Edges& object) {
        const Box box = box_within(object, tiles[0]);
        return std::any_of(merged.begin(), merged.end(), [&](const Detection& d) { return iou(d.box, box) > 0.85F; });
      };
      EXPECT_TRUE(std::all_of(c.objects.begin(), c.objects.end(), is_found)) << c.why << ", from tile " << first_tile;
    }
  }
}

TEST(Seams, MergesTenThousandObjects) {
  const std::vector<Tile> tiles = plan_tiles(4020, 4020, kInput, {});
  EXPECT_EQ(merge_tiles(tiles, parts_of(crowd(100, 100, 40, 36), tiles, 0), {}).size(), 10000);
}

TEST(Seams, DoubtsAPartThatNoOtherTileContinues) {
  const std::vector<Tile> tiles = {{0, 0, 200, 100}, {0, 0, 100, 100}};
  const std::vector<std::vector<Detection>> found = {{}, {{{0.9F, 0.5F, 0.2F, 0.2F}, 1, 0, 0.4F, {{0, 0.4F}}}}};
  EXPECT_FLOAT_EQ(merge_tiles(tiles, found, {}).at(0).confidence, 0.2F);
  EXPECT_TRUE(merge_tiles(tiles, found, {0.45F, false, 0.25F}).empty());
}

TEST(Seams, FollowsTheOptionsOfNms) {
  const std::vector<Tile> tiles = {{0, 0, 200, 100}, {0, 0, 100, 100}};
  const std::vector<std::vector<Detection>> found = {{{{0.25F, 0.5F, 0.1F, 0.2F}, 1, 0, 0.5F, {{0, 0.5F}}}},
                                                     {{{0.5F, 0.5F, 0.2F, 0.2F}, 1, 1, 0.9F, {{0, 0.6F}, {1, 0.9F}}}}};
  const std::vector<Detection> merged = merge_tiles(tiles, found, {});
  ASSERT_EQ(merged.size(), 1);
  EXPECT_EQ(merged[0].class_id, 1);
  EXPECT_EQ(merged[0].scores.size(), 2);
  EXPECT_EQ(merge_tiles(tiles, found, {0, false, 0}).size(), 2);

  const std::vector<std::vector<Detection>> rivals = {found[0], {{found[1][0].box, 1, 1, 0.9F, {{1, 0.9F}}}}};
  EXPECT_EQ(merge_tiles(tiles, rivals, {}).size(), 2);
  EXPECT_EQ(merge_tiles(tiles, rivals, {0.45F, true, 0}).size(), 1);
}

// A picture of 200 by 100, and two tiles that share its columns from 80 to 120.
std::vector<Tile> two_tiles() { return {{0, 0, 200, 100}, {0, 0, 120, 100}, {80, 0, 120, 100}}; }

Detection seen_in(const Tile& tile, const Edges& object, float score) {
  return {box_within(object, tile), 1, 0, score, {{0, score}}};
}

TEST(Seams, UniteTheMasksOfAnObjectsParts) {
  const std::vector<Tile> tiles = plan_tiles(300, 240, {3, 64, 64}, {100, 0.25F});
  const auto in_disc = [](int x, int y) { return std::hypot(x - 150, y - 120) < 99.5; };
  std::vector<std::vector<Detection>> found = parts_of({{51, 21, 250, 220}}, tiles, 1);
  for (std::size_t i = 1; i < tiles.size(); ++i) {
    const Tile& tile = tiles[i];
    for (Detection& part : found[i]) {
      part.mask = {tile.width, tile.height, 0, 0, tile.width, tile.height};
      for (int at = 0; at < tile.width * tile.height; ++at) {
        part.mask.pixels.push_back(in_disc(tile.left + at % tile.width, tile.top + at / tile.width) ? 1 : 0);
      }
    }
  }
  const std::vector<Detection> merged = merge_tiles(tiles, found, {});
  ASSERT_EQ(merged.size(), 1);
  const Mask& mask = merged[0].mask;
  ASSERT_EQ(std::vector({mask.picture_width, mask.picture_height, mask.left, mask.top, mask.width, mask.height}),
            std::vector({300, 240, 51, 21, 199, 199}));
  for (int at = 0; at < 199 * 199; ++at) ASSERT_EQ(mask.pixels[at] == 1, in_disc(51 + at % 199, 21 + at / 199)) << at;
}

TEST(Seams, TakeEachKeypointFromATileThatSawIt) {
  const std::vector<Tile> tiles = two_tiles();
  const Edges object = {20, 20, 180, 80};
  std::vector<std::vector<Detection>> found = {
      {}, {seen_in(tiles[1], object, 0.9F)}, {seen_in(tiles[2], object, 0.5F)}};
  found[1][0].keypoints = {{0.25F, 0.5F, 0.8F}, {1, 0.5F, 0.9F}};
  found[2][0].keypoints = {{0.1F, 0.5F, 0.3F}, {0.75F, 0.4F, 0.7F}};
  const std::vector<Keypoint> parts = merge_tiles(tiles, found, {}).at(0).keypoints;
  EXPECT_EQ(std::vector({parts.at(0).x, parts.at(0).score, parts.at(1).x, parts.at(1).y}),
            std::vector({0.15F, 0.8F, 0.85F, 0.4F}));

  found[0] = {seen_in(tiles[0], object, 0.4F)};
  found[0][0].keypoints = {{0.2F, 0.5F, 0.6F}, {0.8F, 0.5F, 0.6F}};
  const std::vector<Keypoint> whole = merge_tiles(tiles, found, {}).at(0).keypoints;
  EXPECT_EQ(std::pair(whole.at(0).x, whole.at(1).x), std::pair(0.2F, 0.8F)) << "a view of all of it wins";
}

TEST(Seams, JoinARotatedBoxsPartsAndKeepItsNeighbourApart) {
  const std::vector<Tile> tiles = two_tiles();
  const float angle = std::atan2(3.0F, 4.0F);
  const auto seen = [&](const Tile& tile, const Box& box, float score) {
    Detection detection = {{}, 1, 0, score, {{0, score}}};
    for (const Point corner : corners_of({box, angle})) {
      detection.corners.push_back({(corner.x - static_cast<float>(tile.left)) / 120, corner.y / 100});
    }
    detection.box = box_around(detection.corners);
    return detection;
  };
  // Two ships, 100 by 6 and side by side, whose upright boxes nearly coincide. Each tile sees 75 of their length.
  const std::vector<std::vector<Detection>> found = {
      {},
      {seen(tiles[1], {90, 40, 75, 6}, 0.9F), seen(tiles[1], {90, 50, 75, 6}, 0.7F)},
      {seen(tiles[2], {110, 65, 75, 6}, 0.8F), seen(tiles[2], {110, 55, 75, 6}, 0.6F)}};
  const std::vector<Detection> merged = merge_tiles(tiles, found, {});
  ASSERT_EQ(merged.size(), 2);
  for (const auto& [ship, y] : {std::pair{0, 47.5F}, std::pair{1, 57.5F}}) {
    std::vector<Point> expected = corners_of({{100, y, 100, 6}, angle});
    for (Point& corner : expected) corner = {corner.x / 200, corner.y / 100};
    EXPECT_GT(iou_within(merged[ship].corners, expected, {0.5F, 0.5F, 1, 1}), 0.999);
    EXPECT_GT(iou(merged[ship].box, box_around(expected)), 0.999);
  }
}

}  // namespace
}  // namespace detector
