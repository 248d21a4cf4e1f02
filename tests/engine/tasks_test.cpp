// Masks, keypoints and rotated boxes from a model's file to its detections, with and without tiles.
#include <algorithm>
#include <cmath>

#include "detector/detector.h"
#include "support/onnx_spot.h"
#include "support/support.h"

namespace detector {
namespace {

Model spot_model(const std::vector<std::string>& words) {
  const test::TempFolder folder;
  ModelOptions options;
  options.device = "cpu";
  options.threads = 1;
  return Model({test::write_onnx_spot(folder.path("spot.onnx"), words)}, options);
}

// Tiles of 64 pixels start at each multiple of 48, so a spot on the grid of 8 fills one of their cells. Shrunk to the
// network's input, the whole picture shows none.
constexpr int kWidth = 208, kHeight = 160;
constexpr TileOptions kTiling = {64, 0.25F};

std::vector<Detection> tiled(const Model& model, const Image& picture,
                             const DetectOptions& options = DetectOptions::of_model()) {
  Context context(model, 2);
  return detect_tiled(model, context, 2, picture.view(), options, kTiling).images.at(0);
}

// Four tiles see it, and their seams cut its box.
Image one_spot() { return test::spot_picture(kWidth, kHeight, 96, 56); }

TEST(TiledTasks, AMaskLiesOnItsObject) {
  const std::vector<Detection> found = tiled(spot_model({"segment"}), one_spot());
  ASSERT_EQ(found.size(), 1);
  const Mask& mask = found[0].mask;
  EXPECT_EQ(std::pair(mask.picture_width, mask.picture_height), std::pair(kWidth, kHeight));
  const std::vector<Polygon> polygons = mask_polygons(mask);
  ASSERT_EQ(polygons.size(), 1);
  for (const Point point : polygons[0]) {
    EXPECT_NEAR(std::max(std::abs(point.x * kWidth - 100), std::abs(point.y * kHeight - 60)), 4, 1.01);
  }
}

TEST(TiledTasks, KeypointsLieOnTheirObject) {
  const std::vector<Detection> found = tiled(spot_model({"pose"}), one_spot());
  ASSERT_EQ(found.size(), 1);
  ASSERT_EQ(found[0].keypoints.size(), 2);
  EXPECT_NEAR(found[0].keypoints[0].x * kWidth, 100, 0.01);
  EXPECT_NEAR(found[0].keypoints[0].y * kHeight, 60, 0.01);
}

TEST(TiledTasks, CornersLieAroundTheirObject) {
  const std::vector<Detection> found = tiled(spot_model({"obb"}), one_spot());
  ASSERT_EQ(found.size(), 1);
  ASSERT_EQ(found[0].corners.size(), 4);
  for (const Point corner : found[0].corners) {
    const double x = corner.x * kWidth - 100, y = corner.y * kHeight - 60;
    EXPECT_NEAR(std::abs(x * std::cos(0.5) + y * std::sin(0.5)), 12, 0.01);
    EXPECT_NEAR(std::abs(y * std::cos(0.5) - x * std::sin(0.5)), 4, 0.01);
  }
}

TEST(TiledTasks, AnNmsFreeModelsBoxesMergeWhateverTheLimit) {
  EXPECT_EQ(tiled(spot_model({"nms_free"}), one_spot(), {kModelDefault, 0}).size(), 1);
}

TEST(TiledTasks, OnlyTheCallersLimitOnBoxesIsForTheWholePicture) {
  // A spot in every fourth cell of every other row: 13 by 24, above the model's 300.
  Image picture = test::spot_picture(448, 400, 0, 0, 0);
  for (std::size_t at = 0; at < picture.pixels.size() / 3; ++at) {
    const std::size_t column = at % 448 / 8, row = at / 448 / 8;
    if (column % 4 == 2 && column < 52 && row % 2 == 1 && row < 48) picture.pixels[3 * at + 1] = 255;
  }
  const Model model = spot_model({"detect"});
  ASSERT_EQ(model.info().max_boxes, 300);
  EXPECT_EQ(tiled(model, picture).size(), 312);
  DetectOptions options = DetectOptions::of_model();
  options.max_boxes = 5;
  EXPECT_EQ(tiled(model, picture, options).size(), 5);
  options.max_boxes = -1;
  EXPECT_TRUE(test::mentions(test::error_of([&] { tiled(model, picture, options); }), {"is -1", "0 to keep all"}));
}

}  // namespace
}  // namespace detector
