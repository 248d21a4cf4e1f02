// Which device "auto" takes, and what it remembers.
#include <cmath>
#include <cstdlib>

#include "backends/reference/cases.h"
#include "base/files.h"
#include "base/thread_team.h"
#include "detector/system.h"
#include "engine/fakes.h"

namespace detector::test {
namespace {

using AutoDevice = FakeMachine;

TEST_F(AutoDevice, TakesAGpuThatAgreesAndIsFasterAndThenOnlyCompilesForIt) {
  EXPECT_EQ(chosen(), "opencl:0");
  EXPECT_TRUE(mentions(log, {"Trying opencl:0", "Running on opencl:0 (Fake)", "10.0 ms a frame", "CPU 100.0 ms"}));
  EXPECT_EQ(chosen(), "opencl:0");
  EXPECT_TRUE(mentions(log, {"Running on opencl:0", "10.0 ms a frame"}));
  EXPECT_EQ(gpu.requests + cpu.requests, 0);
  EXPECT_EQ(cpu.flop_compiled, 0);
}

TEST_F(AutoDevice, StaysOnTheCpuSaysWhyAndThenLoadsNoDriver) {
  const struct {
    void (*arrange)(FakeHardware&);
    const char* reason;
  } cases[] = {
      {[](FakeHardware& h) { h.ms = 300; }, "is slower: it takes 300.0 ms a frame, and the CPU 100.0 ms"},
      {[](FakeHardware& h) { h.ms = 90; }, "not clearly faster"},
      {[](FakeHardware& h) { h.tensor_gain = 1.002F; }, "results differ from the CPU's"},
      {[](FakeHardware& h) { h.tensor_gain = NAN; }, "results differ from the CPU's"},
      {[](FakeHardware& h) { h.build_fails = true; }, "do not build"},
      {[](FakeHardware& h) { h.stalled = true; }, "no answer in layer 3"},
  };
  int number = 0;
  for (const auto& c : cases) {
    FakeHardware poor("opencl:" + std::to_string(++number), 10);
    c.arrange(poor);
    gpus = {&poor};
    for (const bool first : {true, false}) {
      EXPECT_EQ(chosen(), "cpu") << c.reason;
      EXPECT_TRUE(mentions(log, {"Running on the CPU: " + poor.id, c.reason}));
      EXPECT_EQ(driver_loaded, first) << c.reason;
      EXPECT_EQ(cpu.flop_compiled, small_network().graph.flop()) << "once, with or without a trial";
    }
  }
}

TEST_F(AutoDevice, WithoutAGpuTriesAndSaysNothing) {
  gpus.clear();
  EXPECT_EQ(chosen(), "cpu");
  EXPECT_EQ(log, "");
  EXPECT_FALSE(driver_loaded);
  EXPECT_EQ(cpu.requests, 0);
}

TEST_F(AutoDevice, TakesTheFastestOfTheGpusThatAgreeAndTheNextIfThatBreaks) {
  FakeHardware wrong("opencl:1", 1);
  wrong.tensor_gain = 2;
  FakeHardware fastest("opencl:2", 5);
  gpus = {&gpu, &wrong, &fastest};
  EXPECT_EQ(chosen(), "opencl:2");
  fastest.build_fails = true;
  EXPECT_EQ(chosen(), "opencl:0");
}

TEST_F(AutoDevice, GivesAHopelessGpuOnlyTwoPassesOfASample) {
  Random random(1);
  Graph graph({3, 200, 200});
  for (const int channels : {3, 64, 64}) {
    graph.add(reference::seeded_conv(random, channels, 64, square_window(3, 1, 1)), {graph.last()});
  }
  cpu.computes = gpu.computes = false;
  gpu.ms = 5000;
  EXPECT_EQ(load({graph, {graph.last()}}).info().device.id, "cpu");
  EXPECT_TRUE(mentions(log, {"5000.0 ms for a sample network"}));
  EXPECT_LT(gpu.flop_compiled, graph.flop() / 2);
  EXPECT_EQ(gpu.requests, 2);
}

TEST_F(AutoDevice, TimesTheGpuInThePrecisionThatItsSelfCheckChooses) {
  gpu.ms = 100;
  gpu.fp16_ms = 50;
  const ModelInfo info = load().info();
  EXPECT_EQ(info.device.id, "opencl:0");
  EXPECT_EQ(info.precision_report, "FP16, 2.0× FP32");
  options.precision = Precision::fp32;
  EXPECT_EQ(chosen(), "cpu");
}

TEST_F(AutoDevice, Fp16WithoutAGpuSaysWhatTheCpuNeeds) {
  options.precision = Precision::fp16;
  gpus.clear();
  without_cuda = "there is no NVIDIA driver; install one, or use the device cpu";
  EXPECT_TRUE(mentions(error_of([&] { load(); }), {without_cuda, "the precision half, auto or fp32"}));
}

TEST_F(AutoDevice, Fp16ByNameTakesASlowGpuButNotAWrongOne) {
  options.precision = Precision::fp16;
  gpu.ms = 300;
  EXPECT_EQ(chosen(), "opencl:0");
  gpu.driver = "2.0";
  gpu.tensor_gain = 2;
  EXPECT_TRUE(mentions(error_of([&] { load(); }), {"FP16 needs a GPU", "opencl:0", "differ"}));
}

TEST_F(AutoDevice, HalfIsFp16OnAGpuThatBeatsTheCpusOwnHalf) {
  options.precision = Precision::half;
  const ModelInfo on_gpu = load().info();
  EXPECT_EQ(on_gpu.device.id, "opencl:0");
  EXPECT_EQ(on_gpu.precision, Precision::fp16);
  ASSERT_EQ(cpu.compiles.size(), 2U);
  EXPECT_EQ(cpu.compiles[0].precision, Precision::half) << "for the time";
  EXPECT_EQ(cpu.compiles[1].precision, Precision::fp32) << "for the results";
  gpu.driver = "2.0";
  gpu.ms = 300;
  const ModelInfo on_cpu = load().info();
  EXPECT_EQ(on_cpu.device.id, "cpu");
  EXPECT_EQ(on_cpu.precision, Precision::half);
}

TEST_F(AutoDevice, HalfWithoutAGpuRunsOnTheCpuWhereAutoStaysFp32) {
  gpus.clear();
  without_cuda = "there is no NVIDIA driver";
  EXPECT_EQ(load().info().precision, Precision::fp32);
  options.precision = Precision::half;
  EXPECT_EQ(load().info().precision, Precision::half);
}

TEST_F(AutoDevice, AWrongOptionIsAnErrorAndNotAFaultOfTheGpu) {
  load();
  options.workspace_mb = -1;
  EXPECT_TRUE(mentions(error_of([&] { load(); }), {"workspace is -1"}));
  EXPECT_EQ(cache_entries().size(), 1U);
}

TEST_F(AutoDevice, TriesAgainWhenAnythingThatWasMeasuredChanges) {
  load();
  gpu.driver = "2.0";
  EXPECT_TRUE((load(), tried()));
  cpu.driver = "another processor";
  EXPECT_TRUE((load(), tried()));
  options.isa = build_info().cpu_isa;
  EXPECT_TRUE((load(), tried()));
  options.precision = Precision::fp32;
  EXPECT_TRUE((load(), tried()));
  EXPECT_TRUE((load(small_network(1)), tried()));
  setenv("DETECTOR_OPENCL_DEADLINE", "77", 1);
  EXPECT_TRUE((load(), tried()));
  unsetenv("DETECTOR_OPENCL_DEADLINE");
  options.threads = 2;
  load();
  EXPECT_EQ(tried(), usable_cores() > 1);
  EXPECT_FALSE((load(), tried()));
}

TEST_F(AutoDevice, ForgetsAFaultAfterADayAndTimesAfterAMonth) {
  gpu.build_fails = true;
  EXPECT_EQ(chosen(), "cpu");
  gpu.build_fails = false;
  let_hours_pass(23);
  EXPECT_EQ(chosen(), "cpu");
  let_hours_pass(2);
  EXPECT_EQ(chosen(), "opencl:0");
  gpu.ms = 300;
  let_hours_pass(29 * 24);
  EXPECT_EQ(chosen(), "opencl:0");
  let_hours_pass(2 * 24);
  EXPECT_EQ(chosen(), "cpu");
}

TEST_F(AutoDevice, AWinOverABusyCpuLastsADayButALossToOneStands) {
  busy = true;
  EXPECT_EQ(chosen(), "opencl:0");
  cpu.ms = 5;
  EXPECT_TRUE(chosen() == "opencl:0" && !tried());
  let_hours_pass(25);
  EXPECT_EQ(chosen(), "cpu");
  let_hours_pass(25);
  EXPECT_TRUE(chosen() == "cpu" && !tried());
}

TEST_F(AutoDevice, ADamagedOrUnwritableCacheCostsOnlyATrial) {
  load();
  for (const std::string& path : cache_entries()) write_file(path, read_file(path, 1000) + "0");
  EXPECT_TRUE(chosen() == "opencl:0" && tried());
  EXPECT_TRUE(chosen() == "opencl:0" && !tried());
  use_cache(cache.write("a file", "") + "/cache");
  for (int start = 0; start < 2; ++start) EXPECT_TRUE(chosen() == "opencl:0" && tried());
}

}  // namespace
}  // namespace detector::test
