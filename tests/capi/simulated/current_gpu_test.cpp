// libdarknet's Detector in a host program that uses another of two simulated GPUs.
#include <cuda_runtime_api.h>

#include <memory>

#include "capi/sample.h"
#include "darknet/yolo_v2_class.hpp"
#include "simulated/simulator.h"

namespace detector {
namespace {

int current_gpu() {
  int index = -1;
  EXPECT_EQ(cudaGetDevice(&index), cudaSuccess);
  return index;
}

TEST(DetectorClass, LeavesTheHostsGpuCurrent) {
  const Sample sample;
  std::vector<float> inputs(2 * Shape{3, Sample::kHeight, Sample::kWidth}.size(), 0.5F);
  const auto container = std::make_unique<bbox_t_container>();
  for (const int hosts : {0, 1}) {
    simulated::reset({simulated::Machine::two_gpus});
    ASSERT_EQ(cudaSetDevice(hosts), cudaSuccess);
    const int ours = 1 - hosts;
    auto yolo = std::make_unique<Detector>(sample.cfg, sample.weights, ours);
    EXPECT_EQ(current_gpu(), hosts) << "after loading";
    simulated::take_trace();
    EXPECT_FALSE(yolo->detect(sample.picture).empty());
    EXPECT_EQ(current_gpu(), hosts) << "after detect";
    const std::vector<simulated::Work> trace = simulated::take_trace();
    EXPECT_FALSE(trace.empty());
    for (const simulated::Work& work : trace) EXPECT_EQ(work.device, ours);
    yolo->detectBatch({0, 0, 0, inputs.data()}, 2, 1, 1, 0.2F);
    EXPECT_EQ(current_gpu(), hosts) << "after detectBatch";
    EXPECT_THROW(yolo->detectBatch({0, 0, 0, inputs.data()}, 0, 1, 1, 0.2F), std::runtime_error);
    EXPECT_EQ(current_gpu(), hosts) << "after a failure";
    yolo.reset();
    EXPECT_EQ(current_gpu(), hosts) << "after its end";

    ASSERT_EQ(init(sample.cfg.c_str(), sample.weights.c_str(), ours, 1), 1);
    EXPECT_GT(detect_image(sample.picture.c_str(), *container), 0);
    dispose();
    EXPECT_EQ(get_device_count(), 2);
    EXPECT_EQ(current_gpu(), hosts) << "after the C wrappers";
    EXPECT_TRUE(simulated::take_violations().empty());
  }
}

}  // namespace
}  // namespace detector
