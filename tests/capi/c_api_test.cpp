// Our own C API.
#include <thread>
#include <utility>

#include "capi/sample.h"
#include "detector/detector_c.h"

extern "C" int count_detections_from_c(const char* cfg, const char* weights, const char* path);

namespace detector {
namespace {

using test::mentions;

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
    std::vector<Row> rows;
    for (; count > 0; --count, ++found)
      rows.push_back({found->x, found->y, found->w, found->h, found->confidence, static_cast<float>(found->class_id)});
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

}  // namespace
}  // namespace detector
