// Our own C API.
#include <algorithm>
#include <cstddef>
#include <thread>
#include <tuple>
#include <utility>

#include "capi/sample.h"
#include "detector/detector_c.h"
#include "support/onnx_spot.h"

extern "C" int count_detections_from_c(const char* cfg, const char* weights, const char* path);
extern "C" int last_track_id_from_c(const detector_model* model, const detector_image* picture);

namespace detector {
namespace {

using test::mentions;

std::vector<Row> rows_of(const detector_detection* found, std::size_t count) {
  std::vector<Row> rows;
  for (; count > 0; --count, ++found)
    rows.push_back({found->x, found->y, found->w, found->h, found->confidence, static_cast<float>(found->class_id)});
  return rows;
}

class CApi : public ::testing::Test {
 protected:
  CApi() {
    options.device = "cpu";
    EXPECT_EQ(detector_image_load(sample.picture.c_str(), 3, &picture, &error), DETECTOR_OK);
  }
  ~CApi() override {
    detector_model_free(model);
    detector_image_free(picture);
  }

  detector_status load() {
    return detector_model_load(sample.cfg.c_str(), sample.weights.c_str(), &options, &model, &error);
  }

  std::vector<Row> detect(const detector_detect_options* detect_options) const {
    detector_context* context = nullptr;
    const detector_detection* found = nullptr;
    std::size_t count = 0;
    EXPECT_EQ(detector_context_open(model, &context, nullptr), DETECTOR_OK);
    EXPECT_EQ(detector_detect(context, picture, detect_options, &found, &count, nullptr), DETECTOR_OK);
    std::vector<Row> rows = rows_of(found, count);
    detector_context_free(context);
    return rows;
  }

  Sample sample;
  detector_model_options options = DETECTOR_MODEL_OPTIONS_INIT;
  detector_model* model = nullptr;
  detector_image* picture = nullptr;
  detector_error error{};
};

TEST_F(CApi, GivesTheBoxesOfTheCppApi) {
  ASSERT_EQ(load(), DETECTOR_OK);
  EXPECT_TRUE(same_rows(detect(nullptr), sample.rows({})));
  const int classes[] = {0, 2};
  const detector_detect_options chosen{sizeof chosen, 0.3F, 0.2F, 1, classes, 2, 0, 0};
  EXPECT_TRUE(same_rows(detect(&chosen), sample.rows({0.3F, 0.2F, {}, true, {0, 2}})));
  EXPECT_EQ(count_detections_from_c(sample.cfg.c_str(), sample.weights.c_str(), sample.picture.c_str()),
            sample.rows({}).size());
}

TEST_F(CApi, TilesAsTheCppApiDoes) {
  ASSERT_EQ(load(), DETECTOR_OK);
  const Model twin({sample.cfg, sample.weights, ""}, {"cpu"});
  Context twins_context(twin);
  const Image pixels = load_image(sample.picture);
  const BatchResult expected = detect_tiled(twin, twins_context, 1, pixels.view(), {0.3F}, {32, 0.5F});
  detector_detect_options chosen = DETECTOR_DETECT_OPTIONS_INIT;
  chosen.threshold = 0.3F;
  detector_tile_options tiling{sizeof tiling, 32, 0.5F};
  detector_context* context = nullptr;
  EXPECT_EQ(detector_context_open_batch(model, 0, &context, &error), DETECTOR_FAILED);
  ASSERT_EQ(detector_context_open_batch(model, 2, &context, &error), DETECTOR_OK);
  const detector_detection* found = nullptr;
  std::size_t count = 0;
  const auto tile = [&] { return detector_detect_tiled(context, picture, &chosen, &tiling, &found, &count, &error); };
  ASSERT_EQ(tile(), DETECTOR_OK) << error.message;
  EXPECT_TRUE(same_rows(rows_of(found, count), class_rows(expected.images[0])));
  EXPECT_FALSE(same_rows(rows_of(found, count), detect(&chosen)));
  tiling.size = 5;
  EXPECT_EQ(tile(), DETECTOR_FAILED);
  EXPECT_EQ(count, 0U);
  tiling.struct_size = 0;
  EXPECT_EQ(tile(), DETECTOR_INVALID_ARGUMENT);
  detector_context_free(context);
}

TEST_F(CApi, TilesAndTracksFromC) {
  const std::string path = test::write_onnx_spot(sample.folder.path("y.onnx"));
  ASSERT_EQ(detector_model_load(path.c_str(), nullptr, &options, &model, &error), DETECTOR_OK);
  const Image spot = test::spot_picture();
  const detector_image image = {spot.pixels.data(), spot.width, spot.height, DETECTOR_RGB, 0};
  EXPECT_EQ(last_track_id_from_c(model, &image), 1);
}

TEST_F(CApi, PassesOnItsOptionsAndItsWarnings) {
  const std::string names = sample.folder.write("n.names", "cat\ndog");
  std::string log;
  options.names = names.c_str();
  options.width = 16;
  options.height = 40;
  options.log = [](void* text, int is_warning, const char* line) {
    *static_cast<std::string*>(text) += is_warning != 0 ? line : "";
  };
  options.log_data = &log;
  ASSERT_EQ(load(), DETECTOR_OK);
  EXPECT_EQ((Shape{detector_model_channels(model), detector_model_height(model), detector_model_width(model)}),
            (Shape{3, 40, 16}));
  EXPECT_STREQ(detector_model_class_name(model, 1), "dog");
  EXPECT_EQ(detector_model_class_name(model, detector_model_class_count(model)), nullptr);
  EXPECT_STREQ(detector_model_device(model), "cpu");
  EXPECT_TRUE(mentions(log, {"the number of names is 2"}));
  EXPECT_EQ(detector_version(), build_info().version);
}

TEST_F(CApi, ReportsFailuresWithAStatusAndALine) {
  EXPECT_EQ(detector_model_load(sample.cfg.c_str(), "gone.weights", &options, &model, &error), DETECTOR_FAILED);
  EXPECT_TRUE(mentions(error.message, {"gone.weights: ", "check the path"}));
  EXPECT_EQ(model, nullptr);
  EXPECT_EQ(detector_model_load(nullptr, "", nullptr, &model, &error), DETECTOR_INVALID_ARGUMENT);
  EXPECT_TRUE(mentions(error.message, {"`cfg` is NULL"}));
  options.precision = 7;
  EXPECT_EQ(load(), DETECTOR_INVALID_ARGUMENT);
  options.precision = DETECTOR_PRECISION_HALF;
  ASSERT_EQ(load(), DETECTOR_OK);
  detector_model_free(std::exchange(model, nullptr));
  options.precision = DETECTOR_PRECISION_FP32;
  ASSERT_EQ(load(), DETECTOR_OK);
  EXPECT_STREQ(error.message, "");

  detector_context* context = nullptr;
  ASSERT_EQ(detector_context_open(model, &context, &error), DETECTOR_OK);
  detector_model_free(std::exchange(model, nullptr));
  const detector_detection* found = nullptr;
  std::size_t count = 9;
  const detector_image empty{nullptr, 0, 0, DETECTOR_RGB, 0};
  EXPECT_EQ(detector_detect(context, &empty, nullptr, &found, &count, &error), DETECTOR_FAILED);
  EXPECT_EQ(count, 0);
  EXPECT_EQ(detector_detect(context, picture, nullptr, &found, &count, &error), DETECTOR_OK)
      << "a context outlives its model";
  detector_context_free(context);
}

TEST_F(CApi, CutsALongMessageBetweenCharacters) {
  std::string path;
  for (int i = 0; i < 2000; ++i) path += "é";
  EXPECT_EQ(detector_model_load(path.c_str(), "", nullptr, &model, &error), DETECTOR_FAILED);
  EXPECT_EQ(error.message, path.substr(0, sizeof error.message - 2));
}

TEST_F(CApi, TakesOptionsFromALaterHeaderUnlessTheyUseNewFields) {
  struct {
    detector_model_options known;
    std::size_t later;
  } longer{options, 1};
  const auto load_longer = [&] {
    return detector_model_load(sample.cfg.c_str(), sample.weights.c_str(), &longer.known, &model, &error);
  };
  longer.known.struct_size = 0;
  EXPECT_EQ(load_longer(), DETECTOR_INVALID_ARGUMENT);
  longer.known.struct_size = sizeof longer;
  EXPECT_EQ(load_longer(), DETECTOR_INVALID_ARGUMENT);
  longer.later = 0;
  EXPECT_EQ(load_longer(), DETECTOR_OK);
}

TEST_F(CApi, ReadsOnlyTheFieldsThatTheFirstHeaderHad) {
  options.struct_size = offsetof(detector_model_options, task);
  options.task = 99;
  ASSERT_EQ(load(), DETECTOR_OK);
  detector_detect_options detect_options = DETECTOR_DETECT_OPTIONS_INIT;
  detect_options.max_boxes = 1;
  const std::size_t limited = detect(&detect_options).size();
  detect_options.struct_size = offsetof(detector_detect_options, max_boxes);
  EXPECT_TRUE(same_rows(detect(&detect_options), sample.rows({})));
  EXPECT_LT(limited, sample.rows({}).size());
}

TEST_F(CApi, TakesAChoiceOfKernelsFromHeadersThatHaveIt) {
  std::string log;
  options.log_data = &log;
  options.log = [](void* data, int, const char* line) { *static_cast<std::string*>(data) += line; };
  options.kernels = 4;
  EXPECT_EQ(load(), DETECTOR_INVALID_ARGUMENT);
  EXPECT_TRUE(mentions(error.message, {"`kernels` is 4"}));
  options.kernels = DETECTOR_KERNELS_OWN;
  options.reserved = 1;
  EXPECT_EQ(load(), DETECTOR_INVALID_ARGUMENT);
  options.struct_size = offsetof(detector_model_options, kernels);
  ASSERT_EQ(load(), DETECTOR_OK);
  EXPECT_FALSE(mentions(log, {"kernels"}));
  detector_model_free(model);
  options.struct_size = sizeof options;
  options.reserved = 0;
  ASSERT_EQ(load(), DETECTOR_OK);
  EXPECT_TRUE(mentions(log, {"kernels is for CUDA, and has no effect on cpu"}));
}

TEST_F(CApi, EightThreadsShareOneModel) {
  options.threads = 1;
  ASSERT_EQ(load(), DETECTOR_OK);
  const std::vector<Row> alone = detect(nullptr);
  ASSERT_FALSE(alone.empty());
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 20; ++i) EXPECT_EQ(detect(nullptr), alone);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// The model finds the picture's one green cell, whose centre is at pixel 20, 44 of 64 by 64.
class CApiOnnx : public CApi {
 protected:
  ~CApiOnnx() override { detector_context_free(context); }

  void detect_spot(const std::vector<std::string>& kind, const detector_detect_options* chosen = nullptr) {
    detector_context_free(std::exchange(context, nullptr));
    detector_model_free(std::exchange(model, nullptr));
    const std::string path = test::write_onnx_spot(sample.folder.path("y.onnx"), kind);
    ASSERT_EQ(detector_model_load(path.c_str(), nullptr, &options, &model, &error), DETECTOR_OK) << error.message;
    ASSERT_EQ(detector_context_open(model, &context, &error), DETECTOR_OK);
    const Image spot = test::spot_picture();
    const detector_image image = {spot.pixels.data(), spot.width, spot.height, DETECTOR_RGB, 0};
    const detector_detection* found = nullptr;
    ASSERT_EQ(detector_detect(context, &image, chosen, &found, &count, &error), DETECTOR_OK) << error.message;
    ASSERT_EQ(count, 1U);
  }

  detector_context* context = nullptr;
  std::size_t count = 0;
};

TEST_F(CApiOnnx, GivesKeypointsAndTheModelsDefaults) {
  detect_spot({"pose"});
  EXPECT_EQ(std::pair(detector_model_task(model), detector_model_keypoint_count(model)),
            std::pair(int{DETECTOR_TASK_POSE}, 2));
  EXPECT_EQ(std::tuple(detector_model_threshold(model), detector_model_nms(model), detector_model_max_boxes(model)),
            std::tuple(0.25F, 0.7F, 300));
  const detector_keypoint* points = nullptr;
  ASSERT_EQ(detector_detection_keypoints(context, 0, &points, &count, &error), DETECTOR_OK);
  ASSERT_EQ(count, 2U);
  EXPECT_NEAR(points[1].x * 64, 28, 0.01);
  EXPECT_NEAR(points[1].y * 64, 52, 0.01);
  EXPECT_NEAR(points[1].score, 0.12, 0.01);
  EXPECT_EQ(detector_detection_keypoints(context, 1, &points, &count, &error), DETECTOR_INVALID_ARGUMENT);

  options.task = DETECTOR_TASK_DETECT;
  detect_spot({"pose"});
  EXPECT_EQ(detector_detection_keypoints(context, 0, &points, &count, &error), DETECTOR_OK);
  EXPECT_TRUE(points == nullptr && count == 0);
}

TEST_F(CApiOnnx, GivesCornersAndFitsADynamicInput) {
  options.picture_width = 64;
  options.picture_height = 32;
  const std::string path = test::write_onnx_spot(sample.folder.path("open.onnx"), {"dynamic"});
  ASSERT_EQ(detector_model_load(path.c_str(), nullptr, &options, &model, &error), DETECTOR_OK);
  EXPECT_EQ(detector_model_height(model), 32);

  detect_spot({"obb"});
  const detector_point* corners = nullptr;
  ASSERT_EQ(detector_detection_corners(context, 0, &corners, &count, &error), DETECTOR_OK);
  ASSERT_EQ(count, 4U);
  EXPECT_NEAR((corners[0].x + corners[2].x) * 32, 20, 0.01);
  EXPECT_NEAR((corners[1].y + corners[3].y) * 32, 44, 0.01);
}

TEST_F(CApiOnnx, GivesMasksAndTheirBorders) {
  detect_spot({"segment"});
  const detector_mask* mask = nullptr;
  ASSERT_EQ(detector_detection_mask(context, 0, &mask, &error), DETECTOR_OK);
  ASSERT_NE(mask, nullptr);
  EXPECT_NEAR(std::count(mask->pixels, mask->pixels + std::ptrdiff_t{mask->width} * mask->height, 1), 64, 4);
  EXPECT_EQ(mask->pixels[(44 - mask->top) * mask->width + 20 - mask->left], 1);
  const detector_polygon* polygons = nullptr;
  ASSERT_EQ(detector_detection_polygons(context, 0, &polygons, &count, &error), DETECTOR_OK);
  ASSERT_EQ(count, 1U);
  ASSERT_GE(polygons->count, 4U);
  for (std::size_t at = 0; at < polygons->count; ++at) EXPECT_NEAR(polygons->points[at].x * 64, 20, 4.01);

  detector_detect_options chosen = DETECTOR_DETECT_OPTIONS_OF_MODEL;
  chosen.skip_masks = 1;
  detect_spot({"segment"}, &chosen);
  EXPECT_EQ(detector_detection_mask(context, 0, &mask, &error), DETECTOR_OK);
  EXPECT_EQ(mask, nullptr);
}

}  // namespace
}  // namespace detector
