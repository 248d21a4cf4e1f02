// A fresh simulated machine for each test of the double itself.
#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "simulated/kernels.h"
#include "simulated/simulator.h"
#include "support/support.h"

namespace detector::simulated {

struct Write {
  int* to;
  int value;
  void operator()(unsigned element) const { to[element] = value; }
};

class Rule : public ::testing::Test {
 protected:
  void SetUp() override { start({}); }

  void TearDown() override {
    for (const Violation& violation : take_violations()) ADD_FAILURE() << violation.message;
    reset();
  }

  void start(const Scenario& scenario) {
    reset(scenario);
    stream = new_stream();
  }

  /// The one rule that has been broken since the last call; -1 for none, -2 for several.
  static int broken() {
    const std::vector<Violation> violations = take_violations();
    if (violations.size() == 1) return violations.front().rule;
    return violations.empty() ? -1 : -2;
  }

  static cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
    cudaStream_t created = nullptr;
    EXPECT_EQ(cudaStreamCreateWithFlags(&created, flags), cudaSuccess);
    return created;
  }

  static cudaEvent_t recorded_on(cudaStream_t on) {
    cudaEvent_t event = nullptr;
    EXPECT_EQ(cudaEventCreateWithFlags(&event, cudaEventDefault), cudaSuccess);
    EXPECT_EQ(cudaEventRecord(event, on), cudaSuccess);
    return event;
  }

  template <class T = int>
  static T* on_device(std::size_t count) {
    void* memory = nullptr;
    EXPECT_EQ(cudaMalloc(&memory, count * sizeof(T)), cudaSuccess);
    return static_cast<T*>(memory);
  }

  static int* pinned(int value, unsigned flags = cudaHostAllocDefault) {
    void* memory = nullptr;
    EXPECT_EQ(cudaHostAlloc(&memory, sizeof value, flags), cudaSuccess);
    return &(*static_cast<int*>(memory) = value);
  }

  template <class T>
  T* upload(const std::vector<T>& values) const {
    T* const memory = on_device<T>(values.size());
    EXPECT_EQ(cudaMemcpyAsync(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice, stream), 0);
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    return memory;
  }

  template <class T>
  std::vector<T> download(const T* memory, std::size_t count) const {
    std::vector<T> values(count);
    EXPECT_EQ(cudaMemcpyAsync(values.data(), memory, count * sizeof(T), cudaMemcpyDeviceToHost, stream), cudaSuccess);
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    return values;
  }

  int read(const int* memory) const { return download(memory, 1).front(); }

  static void write(int* to, int value, cudaStream_t on) { launch_on_host(Write{to, value}, {1, 32, 1}, on); }

  void begin_capture() const { EXPECT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), 0); }

  cudaGraphExec_t end_capture() const {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    EXPECT_EQ(cudaGraphInstantiateWithFlags(&executable, graph, 0), cudaSuccess);
    EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
    return executable;
  }

  cudaStream_t stream = nullptr;
};

}  // namespace detector::simulated
