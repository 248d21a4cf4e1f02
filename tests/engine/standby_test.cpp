// The CPU taking over from a GPU that "auto" chose.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <thread>

#include "darknet/network.h"
#include "engine/fakes.h"
#include "engine/synthetic_image.h"

namespace detector::test {
namespace {

class Takeover : public FakeMachine {
 protected:
  std::vector<float> expected(const Image& image) const {
    ModelOptions on_cpu;
    on_cpu.device = "cpu";
    on_cpu.threads = 1;
    const std::vector<Detection> found = Context(Model(load_model(small_network(), {}, on_cpu))).detect(image.view());
    EXPECT_FALSE(found.empty());
    return numbers_of(found);
  }

  /// One weight, which doubles the input.
  Model load_from_files() {
    const std::string cfg = folder.write(
        "m.cfg", "[net]\nwidth=1\nheight=1\nchannels=1\n[convolutional]\nfilters=1\nsize=1\nactivation=linear\n");
    const std::string path = folder.write("m.weights", weights(2));
    return load(darknet::load_network(cfg, path, {}), {cfg, path, ""});
  }

  static std::string weights(float weight) {
    return std::string("\0\0\0\0\2", 5) + std::string(19, '\0') +
           std::string(reinterpret_cast<const char*>(&weight), sizeof weight);
  }

  static float forward(const Model& model, float input) {
    return Context(model).forward(&input).images[0][0].values[0];
  }

  const Image first = photograph_like_image(60, 45, 1);
  const Image second = photograph_like_image(31, 70, 2);
  TempFolder folder;
};

TEST_F(Takeover, RedoesTheFramesInFlightOfEveryContextInOrderAndWarnsOnce) {
  const Model model = load();
  const ModelInfo& before = model.info();
  Context one(model);
  Context other(model, 2);
  one.submit({first.view()});
  one.submit({second.view()});
  other.submit({second.view(), first.view()});
  log.clear();
  gpu.stalled = true;
  ASSERT_NE(expected(first), expected(second));
  EXPECT_EQ(numbers_of(one.wait().images.at(0)), expected(first));
  const int requests = gpu.requests;
  one.submit({first.view()});
  EXPECT_EQ(numbers_of(one.wait().images.at(0)), expected(second));
  EXPECT_EQ(numbers_of(one.wait().images.at(0)), expected(first));
  EXPECT_EQ(numbers_of(other.wait().images.at(1)), expected(first));
  EXPECT_EQ(numbers_of(Context(model).detect(second.view())), expected(second));

  EXPECT_TRUE(mentions(log, {"warning: ", "layer 3", "goes on on the CPU"}));
  EXPECT_EQ(std::count(log.begin(), log.end(), '\n'), 1) << log;
  EXPECT_EQ(gpu.stalls, 1) << "only one deadline is waited for";
  EXPECT_EQ(gpu.requests, requests);
  EXPECT_EQ(before.device.id + " " + model.info().device.id, "opencl:0 cpu");
  EXPECT_EQ(model.info().threads, 1);
}

TEST_F(Takeover, KeepsLaterLoadsOffTheGpuForADay) {
  Context context(load());
  gpu.stalled = true;
  context.detect(first.view());
  gpu.stalled = false;
  EXPECT_EQ(chosen(), "cpu");
  EXPECT_TRUE(mentions(log, {"layer 3"}));
  let_hours_pass(25);
  EXPECT_TRUE(chosen() == "opencl:0" && !tried());
}

TEST_F(Takeover, AlsoFollowsAFailedSubmit) {
  Context context(load());
  context.submit({first.view()});
  gpu.refusing = true;
  context.submit({second.view()});
  EXPECT_EQ(numbers_of(context.wait().images.at(0)), expected(first));
  EXPECT_EQ(numbers_of(context.wait().images.at(0)), expected(second));
}

TEST_F(Takeover, AlsoFollowsAFailedProfileAndLeavesFp16Behind) {
  gpu.fp16_ms = 5;
  const Model model = load();
  ASSERT_EQ(model.info().precision, Precision::fp16);
  gpu.stalled = true;
  EXPECT_FALSE(Context(model).profile(1).empty());
  EXPECT_EQ(model.info().precision, Precision::fp32);
}

TEST_F(Takeover, RunsABatchThatIsTooLargeForTheGpuWithoutBlamingIt) {
  const Model model = load();
  EXPECT_EQ(numbers_of(Context(model, gpu.largest_batch + 1).detect(first.view())), expected(first));
  EXPECT_TRUE(mentions(log, {"warning: ", "does not fit"}));
  EXPECT_EQ(chosen(), "opencl:0");
}

TEST_F(Takeover, HappensOnceAmongManyThreads) {
  const Model model = load();
  log.clear();
  gpu.stalled = true;
  std::vector<std::vector<float>> results(6);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (std::vector<float>& result : results) {
    threads.emplace_back([&] { result = numbers_of(Context(model).detect(first.view())); });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::vector<float>& result : results) EXPECT_EQ(result, expected(first));
  EXPECT_EQ(std::count(log.begin(), log.end(), '\n'), 1) << log;
}

TEST_F(Takeover, ReadsTheFilesAgainEvenIfTheyWereDeletedOrReplaced) {
  const Model model = load_from_files();
  std::remove(folder.path("m.cfg").c_str());
  folder.write("m.weights", weights(7));  // By rename.
  gpu.stalled = true;
  EXPECT_EQ(forward(model, 3), 6);
  EXPECT_EQ(model.info().device.id, "cpu");
}

TEST_F(Takeover, IsAnErrorIfTheWeightsWereOverwritten) {
  for (const std::string& bytes : {weights(7), std::string()}) {
    gpu.stalled = false;
    gpu.driver += "+";
    const Model model = load_from_files();
    std::ofstream(folder.path("m.weights"), std::ios::binary) << bytes;
    gpu.stalled = true;
    EXPECT_TRUE(mentions(error_of([&] { forward(model, 3); }), {"layer 3", "m.weights", "load the model again"}));
  }
}

}  // namespace
}  // namespace detector::test
