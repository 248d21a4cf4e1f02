// The engine's fallbacks on top of this back end. tests/engine has their details, on fake devices.
#include <algorithm>

#include "base/random.h"
#include "cuda/fixture.h"
#include "runtime/compare.h"

namespace detector::cuda {
namespace {

Scenario with_only_a_driver() {
  Scenario scenario;
  scenario.library_missing = true;
  return scenario;
}

TEST_F(SimulatedGpu, WithOnlyADriverOurKernelsRunUnderAutoAndTheListSaysSo) {
  for (const KernelChoice kernels : {KernelChoice::own, KernelChoice::fastest}) {
    start(with_only_a_driver());
    kernel_choice = kernels;
    const Model model = load(small_detector(), Precision::automatic, "auto");
    EXPECT_EQ(model.info().device.id, "cuda:0");
    EXPECT_TRUE(mentions(log, {"warning: ", "cuDNN", "6 in our own kernels, checked against the CPU"}));
    EXPECT_LE(small_detector_error(model), reference::case_tolerance(Precision::fp16));
  }
  EXPECT_TRUE(mentions(list_devices().at(1).details, {"cuDNN", "the kernels own run without it"}));
}

TEST_F(SimulatedGpu, HalfIsFp16AndWithOurKernelsNeedsNoLibrary) {
  for (const bool bare : {false, true}) {
    start(bare ? with_only_a_driver() : Scenario{});
    kernel_choice = bare ? KernelChoice::own : KernelChoice::automatic;
    const Model model = load(small_detector(), Precision::half, "auto");
    EXPECT_EQ(model.info().device.id, "cuda:0");
    EXPECT_EQ(model.info().precision, Precision::fp16);
    EXPECT_LE(small_detector_error(model), reference::case_tolerance(Precision::fp16));
  }
}

TEST_F(SimulatedGpu, AnImageThatOverflowsIsRedoneAndItsNeighboursKeepTheirResults) {
  kernel_choice = KernelChoice::own;
  for (const Scenario& scenario : {Scenario{}, with_only_a_driver()}) {
    start(scenario);
    const Model model = load(small_detector());
    ASSERT_EQ(model.info().precision, Precision::fp16) << log;
    const std::size_t size = model.info().input.size();
    std::vector<float> inputs = Random(1).uniform(3 * size, 0, 1);
    Context context(model, 4);
    const ForwardResult calm = context.forward(inputs.data(), 3);
    std::for_each(&inputs[size], &inputs[2 * size], [](float& value) { value *= 1e6F; });
    log.clear();
    const ForwardResult& mixed = context.forward(inputs.data(), 3);
    EXPECT_TRUE(mentions(log, {"this frame is redone in FP32"}));
    for (const int image : {0, 2}) EXPECT_EQ(relative_error(mixed.images.at(image), calm.images.at(image)), 0);
    Context judge(load(small_detector(), Precision::fp32, "reference"));
    EXPECT_LE(relative_error(mixed.images.at(1), judge.forward(&inputs[size]).images.at(0)),
              reference::case_tolerance(Precision::fp32));
  }
}

}  // namespace
}  // namespace detector::cuda
