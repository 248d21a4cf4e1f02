// Rules 6 to 15.
#include <algorithm>
#include <numeric>
#include <thread>

#include "simulated/rules/fixture.h"

namespace detector::simulated {
namespace {

TEST_F(Rule, 6_NothingRunsUntilTheHostWaits) {
  int* const host = pinned(0);
  int* const device = upload<int>({5});
  cudaEvent_t before = recorded_on(stream);
  cudaMemcpyAsync(host, device, 4, cudaMemcpyDeviceToHost, stream);
  cudaEvent_t after = recorded_on(stream);
  float ms = 0;
  EXPECT_EQ(cudaEventSynchronize(before), cudaSuccess);
  EXPECT_EQ(*host, 0);
  EXPECT_EQ(cudaEventElapsedTime(&ms, before, after), cudaErrorNotReady);
  EXPECT_EQ(broken(), 6);
  EXPECT_EQ(cudaEventSynchronize(after), cudaSuccess);
  EXPECT_EQ(*host, 5);
  EXPECT_EQ(cudaEventElapsedTime(&ms, before, after), cudaSuccess);
  EXPECT_GT(ms, 0);
}

TEST_F(Rule, 7_OnlyEventsOrderStreams) {
  int* const memory = upload<int>({0});
  cudaStream_t other = new_stream();
  cudaEvent_t never_recorded = nullptr;
  cudaEventCreateWithFlags(&never_recorded, cudaEventDisableTiming);
  write(memory, 1, other);
  EXPECT_EQ(cudaStreamWaitEvent(stream, never_recorded, 0), cudaSuccess);
  EXPECT_EQ(read(memory), 0);
  cudaStreamWaitEvent(stream, recorded_on(other), 0);
  EXPECT_EQ(read(memory), 1);

  write(memory, 2, nullptr);
  EXPECT_EQ(read(memory), 1) << "a non-blocking stream ignores the default one";
  stream = new_stream(cudaStreamDefault);
  EXPECT_EQ(read(memory), 2);
}

TEST_F(Rule, 7_LaterWorkCanOvertake) {
  Scenario scenario;
  scenario.stream_order = StreamOrder::newest_first;
  start(scenario);
  int* const memory = upload<int>({0});
  int* const host = pinned(-1);
  cudaMemcpyAsync(host, memory, 4, cudaMemcpyDeviceToHost, stream);
  write(memory, 1, new_stream());
  cudaStreamSynchronize(stream);
  EXPECT_EQ(*host, 1);
}

TEST_F(Rule, 8_ACopyReadsWhenItRuns) {
  int* const host = pinned(1);
  int* const device = on_device(1);
  cudaMemcpyAsync(device, host, 4, cudaMemcpyHostToDevice, stream);
  *host = 2;
  EXPECT_EQ(counters().pageable_copies, 0);
  EXPECT_EQ(read(device), 2);
  EXPECT_EQ(counters().pageable_copies, 1);
}

TEST_F(Rule, 9_ArgumentsAreCopiedAtTheCall) {
  Write kernel = {on_device(1), 1};
  launch_on_host(kernel, {1, 1, 1}, stream);
  kernel.value = 2;
  EXPECT_EQ(read(kernel.to), 1);
}

struct Bulky {
  char bytes[4097];
  void operator()(unsigned /*element*/) const {}
};

TEST_F(Rule, 10_LaunchesHaveLimits) {
  const struct {
    const char* why;
    cuda::Grid grid;
  } cases[] = {{"no blocks", {0, 32, 0}},
               {"no threads", {1, 0, 0}},
               {"too many threads", {1, 1025, 1}},
               {"too many blocks", {0x80000000, 1, 1}},
               {"an element without a thread", {2, 32, 65}}};
  for (const auto& c : cases) {
    launch_on_host(Write{on_device(65), 1}, c.grid, stream);
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess) << c.why;
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidConfiguration) << c.why;
    EXPECT_EQ(broken(), 10) << c.why;
  }
  launch_on_host(Bulky{}, {1, 1, 1}, stream);
  EXPECT_EQ(broken(), 10);
}

struct Append {
  int* count_then_list;
  void operator()(unsigned element) const { count_then_list[++*count_then_list] = static_cast<int>(element); }
};

TEST_F(Rule, 11_ThreadsRunInAnyOrder) {
  const auto order_of = [&](ThreadOrder order) {
    Scenario scenario;
    scenario.thread_order = order;
    start(scenario);
    int* const memory = upload(std::vector<int>(51));
    launch_on_host(Append{memory}, {4, 16, 50}, stream);
    return download(memory + 1, 50);
  };
  std::vector<int> ascending(50);
  std::iota(ascending.begin(), ascending.end(), 0);
  EXPECT_EQ(order_of(ThreadOrder::forwards), ascending);
  EXPECT_EQ(order_of(ThreadOrder::backwards), std::vector<int>(ascending.rbegin(), ascending.rend()));
  const std::vector<int> shuffled = order_of(ThreadOrder::shuffled);
  EXPECT_NE(shuffled, ascending);
  EXPECT_TRUE(std::is_permutation(shuffled.begin(), shuffled.end(), ascending.begin()));
}

TEST_F(Rule, 12_FaultsLastAndOtherErrorsWaitToBeRead) {
  void* memory = nullptr;
  EXPECT_EQ(cudaMalloc(&memory, std::size_t{1} << 50), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);

  break_device();
  write(on_device(1), 1, stream);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorLaunchFailure);
  EXPECT_EQ(cudaGetLastError(), cudaErrorLaunchFailure);
  EXPECT_EQ(cudaMalloc(&memory, 1), cudaErrorLaunchFailure);
}

TEST_F(Rule, 13_ACaptureHasItsStreamAndThread) {
  EXPECT_NE(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeThreadLocal), cudaSuccess);
  EXPECT_EQ(broken(), 13);
  begin_capture();
  cudaGraph_t graph = nullptr;
  std::thread([&] { EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureWrongThread); }).join();
  EXPECT_EQ(broken(), 13);
}

TEST_F(Rule, 14_SomeCallsSpoilACapture) {
  void* memory = on_device(1);
  cudaEvent_t outside = recorded_on(stream);
  const std::pair<const char*, std::function<cudaError_t()>> cases[] = {
      {"allocating", [&] { return cudaMalloc(&memory, 4); }},
      {"freeing", [&] { return cudaFree(memory); }},
      {"waiting for the stream", [&] { return cudaStreamSynchronize(stream); }},
      {"waiting for an event", [&] { return cudaEventSynchronize(outside); }},
      {"depending on work outside", [&] { return cudaStreamWaitEvent(stream, outside, 0); }}};
  for (const auto& [why, call] : cases) {
    begin_capture();
    EXPECT_NE(call(), cudaSuccess) << why;
    EXPECT_EQ(broken(), 14) << why;
    auto* graph = reinterpret_cast<cudaGraph_t>(&memory);
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated) << why;
    EXPECT_EQ(graph, nullptr) << why;
  }
}

TEST_F(Rule, 14_OnlyAGlobalCaptureBindsOtherThreads) {
  void* memory = nullptr;
  begin_capture();
  std::thread([&] { EXPECT_EQ(cudaMalloc(&memory, 4), cudaSuccess); }).join();
  end_capture();
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  std::thread([&] { EXPECT_NE(cudaMalloc(&memory, 4), cudaSuccess); }).join();
  EXPECT_EQ(broken(), 14);
}

TEST_F(Rule, 14_ForkedStreamsMustBeJoined) {
  int* const memory = on_device(1);
  cudaStream_t side = new_stream();
  const auto fork = [&] {
    begin_capture();
    write(memory, 1, stream);
    cudaStreamWaitEvent(side, recorded_on(stream), 0);
    write(memory, 2, side);
  };
  fork();
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureUnjoined);
  EXPECT_EQ(broken(), 14);
  fork();
  cudaStreamWaitEvent(stream, recorded_on(side), 0);
  cudaGraphLaunch(end_capture(), stream);
  EXPECT_EQ(read(memory), 2);
}

TEST_F(Rule, 15_AGraphRunsOnlyWhenLaunchedAndKeepsItsPointers) {
  int* const memory = upload<int>({0});
  begin_capture();
  write(memory, 1, stream);
  cudaGraphExec_t graph = end_capture();
  EXPECT_EQ(read(memory), 0);
  cudaGraphLaunch(graph, stream);
  EXPECT_EQ(read(memory), 1);
  cudaFree(memory);
  on_device(1);
  cudaGraphLaunch(graph, stream);
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorIllegalAddress);
  EXPECT_EQ(broken(), 15);
}

}  // namespace
}  // namespace detector::simulated
