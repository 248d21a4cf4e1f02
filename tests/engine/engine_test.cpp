#include <cmath>
#include <limits>
#include <thread>

#include "base/nvidia_card.h"
#include "detector/detector.h"
#include "engine/fakes.h"
#include "engine/gpu_finder.h"
#include "engine/loaded_model.h"
#include "engine/readers.h"
#include "engine/synthetic_image.h"
#include "support/support.h"

namespace detector {
namespace {

using test::error_of;
using test::mentions;
using test::numbers_of;

ModelOptions on(const std::string& device) {
  ModelOptions options;
  options.device = device;
  options.threads = 1;
  return options;
}

Model small_model(const ModelOptions& options = on("cpu"), int channels = 3) {
  return Model(load_model(test::small_network(channels), {"small.cfg", "small.weights", ""}, options));
}

TEST(Context, BatchesAndOverlappedFramesEqualSingleRuns) {
  const Image first = photograph_like_image(60, 45, 1);
  const Image second = photograph_like_image(31, 70, 2);
  Context context(small_model(), 2);
  const std::vector<float> expected_first = numbers_of(context.detect(first.view()));
  const std::vector<float> expected_second = numbers_of(context.detect(second.view()));
  ASSERT_NE(expected_first, expected_second);
  context.submit({first.view(), second.view()});
  context.submit({second.view()});
  const BatchResult both = context.wait();
  EXPECT_EQ(numbers_of(both.images.at(0)), expected_first);
  EXPECT_EQ(numbers_of(both.images.at(1)), expected_second);
  EXPECT_EQ(numbers_of(context.wait().images.at(0)), expected_second);
}

class ThreadsPerContext : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Model, ThreadsPerContext, testing::Values(1, 2));

// tests/checks/check_races.sh runs this under ThreadSanitizer.
TEST_P(ThreadsPerContext, EightCallersGetTheResultsOfOne) {
  ModelOptions options = on("cpu");
  options.threads = GetParam();
  options.width = options.height = 96;
  const std::string cfg = test::source_path("cfg/yolov4-tiny.cfg");
  const Model model(load_model(darknet::seeded_network(cfg, 1, load_options(options)), {cfg, "", ""}, options));
  constexpr int kThreads = 8;
  const auto detect = [&model](int seed) {
    Context context(model);
    context.detect(photograph_like_image(40, 30, 99).view(), {0.9F});
    return numbers_of(context.detect(photograph_like_image(50 + seed, 40, seed).view()));
  };
  std::vector<std::vector<float>> results(kThreads);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) threads.emplace_back([&, i] { results[i] = detect(i); });
  for (std::thread& thread : threads) thread.join();
  for (int i = 0; i < kThreads; ++i) {
    EXPECT_FALSE(results[i].empty());
    EXPECT_EQ(results[i], detect(i)) << i;
  }
}

TEST(Context, KeepsOnlyTheClassesAskedFor) {
  DetectOptions options;
  options.classes = {2};
  const std::vector<Detection> found = Context(small_model()).detect(photograph_like_image(60, 45, 1).view(), options);
  ASSERT_FALSE(found.empty());
  for (const Detection& detection : found) EXPECT_TRUE(detection.class_id == 2 && detection.scores.size() == 1);
}

TEST(Context, ExplainsMisuseAndStaysUsable) {
  const Image image = photograph_like_image(20, 20, 1);
  const ImageView view = image.view();
  Context context(small_model());
  EXPECT_TRUE(mentions(error_of([&] { context.wait(); }), {"submit()"}));
  EXPECT_TRUE(mentions(error_of([&] { context.detect({}); }), {"empty"}));
  EXPECT_TRUE(mentions(error_of([&] { context.detect({view.pixels, 20000, 20000}); }), {"250 megapixels"}));
  EXPECT_TRUE(mentions(error_of([&] { context.detect({view.pixels, 20, 20, view.format, 59}); }), {"row_bytes=59"}));
  EXPECT_TRUE(mentions(error_of([&] { context.detect(view, {25}); }), {"threshold is 25", "0 to 1"}));
  EXPECT_TRUE(mentions(error_of([&] { context.detect(view, {0.5F, 0.5F, {}, false, {4}}); }), {"no class 4"}));
  EXPECT_TRUE(mentions(error_of([&] { context.submit({view, view}); }), {"2 images"}));
  context.submit({view});
  EXPECT_TRUE(mentions(error_of([&] { context.forward(view); }), {"wait()"}));
  context.submit({view});
  EXPECT_TRUE(mentions(error_of([&] { context.submit({view}); }), {"wait()"}));
  const std::vector<float> first = numbers_of(context.wait().images[0]);
  EXPECT_FALSE(first.empty());
  EXPECT_EQ(numbers_of(context.wait().images[0]), first);
  EXPECT_TRUE(
      mentions(error_of([&] { Context(small_model(on("cpu"), 5)).detect(view); }), {"small.cfg", "channels=5"}));
  EXPECT_TRUE(mentions(error_of([&] { Context(small_model(), 0); }), {"batch is 0"}));
}

TEST(Context, NanIsAnErrorAndNotAnEmptyResult) {
  for (const char* device : {"cpu", "reference"}) {
    const Model model = small_model(on(device));
    const std::vector<float> input(model.info().input.size(), NAN);
    EXPECT_TRUE(mentions(error_of([&] { Context(model).forward(input.data()); }), {"small.weights", "NaN"})) << device;
  }
}

TEST(Model, ReturnsTheLayersAskedFor) {
  ModelOptions options = on("cpu");
  options.output_layers = {0, -1};
  Context context(small_model(options));
  const std::vector<Tensor>& tensors = context.forward(photograph_like_image(9, 9, 1).view()).images.at(0);
  ASSERT_EQ(tensors.size(), 2U);
  EXPECT_EQ(describe(tensors[0].shape) + " " + describe(tensors[1].shape), "16x12x20 9x3x5");
  options.output_layers = {6};
  EXPECT_TRUE(mentions(error_of([&] { small_model(options); }), {"no layer 6", "0 to 5"}));
}

TEST(Model, InHalfOnTheCpuANanNamesBothRemedies) {
  ModelOptions options;
  options.device = "cpu";
  options.precision = Precision::half;
  const Model model = small_model(options);
  const std::vector<float> input(model.info().input.size(), std::numeric_limits<float>::quiet_NaN());
  EXPECT_TRUE(mentions(error_of([&] { Context(model).forward(input.data()); }),
                       {"NaN or infinity", "16-bit", "fp32", "check the input"}));
}

TEST(Model, ADeviceOrPrecisionThatIsNamedIsHonouredOrRefused) {
  for (const char* name : {"gpu", "cuda:", "cuda:-1", "cpu:1", "opencl:", "opencl:x", ""}) {
    EXPECT_TRUE(mentions(error_of([&] { small_model(on(name)); }), {"no device called", "cuda:N"})) << name;
  }
  for (const char* name : {"cuda:999", "opencl:999"}) EXPECT_NE(error_of([&] { small_model(on(name)); }), "(no error)");
  ModelOptions half = on("cpu");
  half.precision = Precision::fp16;
  EXPECT_TRUE(mentions(error_of([&] { small_model(half); }), {"FP16 needs a GPU"}));
}

// With the real CUDA runtime, where the build has it.
TEST(Model, WithoutAGpuAutoSaysSoOnceAndRunsOnTheCpu) {
  const std::vector<DeviceInfo> devices = list_devices();
  const bool cuda = build_info().gpu && devices.at(1).usable;
  if (cuda || !OpenclFinder().open(nullptr).empty()) GTEST_SKIP() << "this machine has a GPU";
  std::vector<std::string> lines;
  ModelOptions options = on("auto");
  options.log = [&lines](Severity, const std::string& line) { lines.push_back(line); };
  EXPECT_EQ(small_model(options).info().device.id, "cpu");
  ASSERT_EQ(lines.size(), build_info().gpu && has_nvidia_card() ? 1U : 0U) << "a driver is advised only for a card";
  for (const std::string& line : lines) EXPECT_TRUE(mentions(line, {"Running on the CPU"}));
}

}  // namespace
}  // namespace detector
