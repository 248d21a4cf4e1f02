// What the back end asks of a driver, and how it takes a driver's limits and faults.
#include <chrono>
#include <cstring>
#include <filesystem>
#include <thread>

#include "base/text.h"
#include "opencl/spy.h"
#include "runtime/compare.h"
#include "support/gpu_checks.h"

namespace detector::opencl {
namespace {

using test::error_of;
using test::mentions;

std::string device_error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const DeviceError& error) {
    return error.what();
  }
  return "(no error)";
}

class Driver : public OpenClTest {
 protected:
  std::string kernel_for(const Device& device, const CompileOptions& options = {}) const {
    const std::vector<float> input(graph.input_shape().size());
    return device.compile(graph, options)->open(1)->profile({1, nullptr, input.data()}, 1).back().kernel;
  }

  /// The work-items of each launch of one convolution on a square of that side.
  std::vector<int> launches_for(int side) const {
    Graph wide({16, side, side});
    wide.outputs = {wide.add(graph.nodes[1].op, {0}, 0)};
    const auto plan = open()->compile(wide, {});
    std::vector<int> shares;
    spy->before_launch = [&](const Arguments& a) {
      if (a.blocks > 0) shares.push_back(a.end_item - a.first_item);
      return CL_SUCCESS;
    };
    run_once(*plan, wide);
    spy->before_launch = nullptr;
    return shares;
  }

  /// A short deadline keeps a test quick. A busy machine may miss it by itself, so a failure is tried with longer ones.
  static ::testing::AssertionResult with_some_deadline(double& deadline_s,
                                                       const std::function<::testing::AssertionResult()>& attempt) {
    for (deadline_s = 0.25;; deadline_s *= 4) {
      ::testing::AssertionResult result = attempt();
      if (result || deadline_s > 10) return result;
    }
  }

  const Graph graph = chain(3);
};

TEST_F(Driver, TheFasterKernelIsChosenWithinTheWorkspace) {
  EXPECT_EQ(kernel_for(*open()), "convolve_direct, FP32");
  spy->tiled_is_faster = true;
  const std::unique_ptr<Device> device = open();
  EXPECT_EQ(kernel_for(*device, {Precision::fp32, 0, "", 0}), "convolve_direct, FP32");
  EXPECT_EQ(kernel_for(*device), "convolve_tiled, FP32");
}

TEST_F(Driver, OtherWorkOnTheMachineDoesNotDecideTheKernel) {
  spy->tiled_is_faster = true;
  spy->hiccups = 4;
  EXPECT_EQ(kernel_for(*open()), "convolve_tiled, FP32");
}

TEST_F(Driver, AFrameHasOneWaitAndIsMappedOnSharedMemory) {
  for (const bool shared : {true, false}) {
    hardware.shares_memory = shared;
    const auto plan = open()->compile(graph, {});
    const auto executor = plan->open(1);
    spy->waits = spy->maps = spy->copies = 0;
    spy->largest_buffer = 0;
    run_tensors(*executor, std::vector<float>(graph.input_shape().size()).data(), 1);
    EXPECT_EQ(spy->waits, 1);
    EXPECT_EQ(spy->maps > 0, shared);
    EXPECT_EQ(spy->copies > 0, !shared);
    EXPECT_EQ(spy->largest_buffer, 0U);
  }
}

TEST_F(Driver, ASteadyStreamOfPicturesHasOneWaitEachAndCreatesNothing) {
  const std::vector<std::uint8_t> pixels = test::random_bytes(std::size_t{300} * 200 * 3);
  for (const bool shared : {true, false}) {
    hardware.shares_memory = shared;
    const auto plan = open()->compile(reference::detection_graph({HeadKind::yolo, 2}), {});
    const auto executor = plan->open(1);
    const auto candidates_in = [&](const ImageView& picture) {
      Response response;
      executor->submit({1, &picture, nullptr, {}, 0.F});
      executor->wait(response);
      return response.candidates.at(0).boxes.size();
    };
    const std::size_t boxes = candidates_in({pixels.data(), 30, 20});
    spy->waits = spy->creations = 0;
    EXPECT_EQ(candidates_in({pixels.data(), 300, 200}), boxes);
    EXPECT_EQ(spy->waits, 1);
    EXPECT_EQ(spy->creations, 0);
  }
}

TEST_F(Driver, AttentionIsSplitIntoMoreLaunchesAsItsAreasGrow) {
  settings.launch_ms = 0.1;
  hardware.compute_units = 1;
  const auto launches_with = [&](int areas) {
    Graph square({8, 32, 32});
    square.outputs = {square.add(Attention{1, 8, 8, areas, 1, {}, {}, {}}, {0, 0, 0})};
    const auto plan = open()->compile(square, {});
    int launches = 0;
    spy->before_launch = [&](const Arguments& a) {
      launches += a.heads.count;
      return CL_SUCCESS;
    };
    run_once(*plan, square);
    spy->before_launch = nullptr;
    return launches;
  };
  EXPECT_EQ(launches_with(256), 1);
  EXPECT_EQ(launches_with(1), 1024 / kGroupItems);
}

TEST_F(Driver, EverythingIsUnmappedAndReleased) {
  run_once(*open()->compile(graph, {}), graph);
  EXPECT_GT(spy->creations, 0);
  EXPECT_EQ(spy->releases, spy->creations);
  EXPECT_EQ(spy->unmaps, spy->maps);
}

TEST_F(Driver, LongLayersAreSplitButStillFillTheDevice) {
  settings.launch_ms = 0.15;  // The spy's timer gives a work-item of this shape 0.3 microseconds.
  hardware.compute_units = 1;
  EXPECT_EQ(launches_for(64), (std::vector<int>{384, 384, 256}));
  hardware.compute_units = 8;
  EXPECT_EQ(launches_for(64), (std::vector<int>{512, 512}));
}

TEST_F(Driver, AWideDeviceIsNotJudgedByOneWorkGroup) {
  hardware.compute_units = 16;
  spy->items_at_once = cl_ulong{16} * kGroupItems;
  spy->item_ns = 4000;
  EXPECT_EQ(launches_for(128), std::vector<int>{4096}) << "they take 5 ms in all";
}

TEST_F(Driver, BuffersStayWithinTheLimitOrAreRefused) {
  hardware.allocation_bytes = 200'000;
  Graph wide({16, 48, 48});  // Each tensor fits, but no two together.
  wide.outputs = {wide.add(graph.nodes[1].op, {wide.add(graph.nodes[1].op, {0}, 0)}, 1)};
  const std::unique_ptr<Device> device = open();
  EXPECT_LT(reference::tensor_error(*device, {}, wide), 1e-4);
  EXPECT_LE(spy->largest_buffer, hardware.allocation_bytes);
  const auto plan = device->compile(wide, {});
  EXPECT_TRUE(mentions(error_of([&] { plan->open(2); }), {"at batch 2", "in one buffer", "smaller size or batch"}));

  Random random(1);
  Graph deep({128, 1, 1});
  deep.outputs = {deep.add(reference::seeded_conv(random, 128, 512, {}), {0}, 4)};
  EXPECT_TRUE(mentions(error_of([&] { device->compile(deep, {}); }), {"weights of layer 4", "in one buffer"}));
  hardware.memory_bytes = 300'000;
  EXPECT_TRUE(mentions(error_of([&] { open()->compile(wide, {}); }), {"tensors", "left"}));
}

TEST_F(Driver, ASecondStartBuildsAndTunesNothingAndABadCacheCostsOnlyTime) {
  const test::TempFolder folder;
  const Variable cache("DETECTOR_CACHE_DIR", folder.path());
  const auto start = [&] {
    spy->source_builds = spy->timings = 0;
    EXPECT_LT(reference::tensor_error(*open(), {}, graph), 1e-4);
    return std::pair<bool, bool>(spy->source_builds > 0, spy->timings > 0);
  };
  const std::pair<bool, bool> everything(true, true), nothing(false, false);
  spy->tiled_is_faster = true;
  std::thread rival([&] { open()->compile(graph, {}); });
  open()->compile(graph, {});
  rival.join();
  EXPECT_EQ(start(), nothing);
  spy->tiled_is_faster = false;
  EXPECT_EQ(kernel_for(*open()), "convolve_tiled, FP32");

  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
    if (entry.is_regular_file()) std::filesystem::resize_file(entry, entry.file_size() - 1);
  }
  EXPECT_EQ(start(), everything) << "corrupt";
  EXPECT_EQ(start(), nothing) << "repaired";

  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
    std::filesystem::last_write_time(entry, entry.last_write_time() - std::chrono::hours(31 * 24));
  }
  EXPECT_EQ(start(), std::make_pair(false, true)) << "a month later";

  spy->before_build = [refusals = 1]() mutable { return refusals-- > 0 ? CL_INVALID_BINARY : CL_SUCCESS; };
  EXPECT_EQ(start(), std::make_pair(true, false)) << "a binary that the driver refuses";
  hardware.driver += ".1";
  EXPECT_EQ(start(), everything) << "a new driver";
  const Variable unwritable("DETECTOR_CACHE_DIR", folder.write("file", "") + "/cache");
  EXPECT_EQ(start(), everything) << "unwritable";
}

TEST_F(Driver, AFailedBuildGivesItsStatusWithWhateverLogThereIs) {
  spy->before_build = [] { return CL_OUT_OF_HOST_MEMORY; };
  const auto failure = [&] { return device_error_of([&] { open()->compile(graph, {}); }); };
  hardware.cl.clGetProgramBuildInfo = [](auto... /*unused*/) -> cl_int { return CL_INVALID_PROGRAM; };
  EXPECT_TRUE(mentions(failure(), {"building the kernels: clBuildProgram gave CL_OUT_OF_HOST_MEMORY; "}));
  hardware.cl.clGetProgramBuildInfo = [](cl_program, cl_device_id, cl_uint, std::size_t, void* text,
                                         std::size_t* bytes) -> cl_int {
    constexpr char kLog[] = "\nerror: one\n   two\n";
    if (bytes != nullptr) *bytes = sizeof kLog;
    if (text != nullptr) std::memcpy(text, kLog, sizeof kLog);
    return CL_SUCCESS;
  };
  EXPECT_TRUE(mentions(failure(), {"CL_OUT_OF_HOST_MEMORY (error: one two); "}));
}

TEST_F(Driver, AFailedLaunchNamesItsLayerAndSparesOtherExecutors) {
  const auto plan = open()->compile(graph, {});
  const auto executor = plan->open(1);
  const std::vector<float> input(graph.input_shape().size());
  const auto run = [&] { run_tensors(*executor, input.data(), 1); };
  spy->before_launch = [](const Arguments& a) { return a.layer == 1 ? CL_OUT_OF_RESOURCES : CL_SUCCESS; };
  EXPECT_TRUE(mentions(device_error_of(run), {"opencl:0", "layer 1", "CL_OUT_OF_RESOURCES"}));
  spy->before_launch = nullptr;
  EXPECT_TRUE(mentions(device_error_of(run), {"layer 1"}));
  EXPECT_EQ(run_once(*plan, graph).tensors.size(), 1U);
}

TEST_F(Driver, AStallNamesItsLayerAndTheDeviceIsLeftAlone) {
  hardware.shares_memory = true;
  EXPECT_TRUE(with_some_deadline(settings.deadline_s, [&] {
    spy->stalled_layer = -2;
    spy->has_stalled = false;
    std::shared_ptr<const Plan> plan;
    std::unique_ptr<Executor> executor;
    const std::vector<float> input(graph.input_shape().size());
    Response response;
    const std::string first = device_error_of([&] {
      plan = open()->compile(graph, {});
      executor = plan->open(1);
      spy->stalled_layer = 1;
      for (int i = 0; i < 2; ++i) executor->submit({1, nullptr, input.data()});
      executor->wait(response);
    });
    ::testing::AssertionResult named =
        mentions(first, {"stopped answering while running layer 1", concat(settings.deadline_s, " s")});
    if (!named) return named;
    spy->releases = 0;
    EXPECT_EQ(device_error_of([&] { executor->wait(response); }), first);
    EXPECT_EQ(device_error_of([&] { plan->open(1); }), first);
    executor = nullptr;
    plan = nullptr;
    EXPECT_EQ(spy->releases, 0);
    return named;
  }));
}

TEST_F(Driver, ACallThatNeverReturnsIsAStall) {
  const auto stalls_while = [&](const char* activity) {
    return mentions(device_error_of([&] { open()->compile(graph, {}); }), {"stopped answering", activity});
  };
  spy->before_launch = [](const Arguments& a) { return a.span == 16 ? hang() : CL_SUCCESS; };
  EXPECT_TRUE(with_some_deadline(settings.deadline_s, [&] { return stalls_while("tuning layer 0"); }));
  spy->before_build = hang;
  EXPECT_TRUE(with_some_deadline(settings.build_deadline_s, [&] { return stalls_while("building"); }));
}

TEST_F(Driver, ASlowDeviceThatAdvancesIsNoStall) {
  const Graph deep = chain(24);
  const auto pause_ms = std::make_shared<std::atomic<int>>();
  spy->before_launch = [pause_ms](const Arguments& /*unused*/) {
    std::this_thread::sleep_for(std::chrono::milliseconds(*pause_ms));
    return CL_SUCCESS;
  };
  EXPECT_TRUE(with_some_deadline(settings.deadline_s, [&] {
    const auto run = [&] {
      *pause_ms = 0;
      const auto plan = open()->compile(deep, {});
      *pause_ms = static_cast<int>(settings.deadline_s * 1000 / 16);
      run_once(*plan, deep);
    };
    return mentions(device_error_of(run), {"(no error)"});
  }));
}

// It builds a program of its own, so only tests/checks/check_opencl.sh asks for it.
TEST_F(Driver, DISABLED_SmallWorkGroupsAndLittleLocalMemoryLeaveTheDirectKernel) {
  spy->tiled_is_faster = true;
  hardware.group_items = 24;
  hardware.local_bytes = 1024;
  const std::unique_ptr<Device> device = open();
  EXPECT_EQ(kernel_for(*device), "convolve_direct, FP32");
  EXPECT_LT(reference::tensor_error(*device, {}, graph), 1e-4);
  EXPECT_EQ(spy->largest_group, 24U);
}

TEST(Settings, AreReadOrRefusedByName) {
  const auto deadline = [](const char* value) {
    const Variable variable("DETECTOR_OPENCL_DEADLINE", value);
    return read_settings().deadline_s;
  };
  EXPECT_EQ(deadline(" 0.5\r"), 0.5);
  EXPECT_EQ(deadline(""), Settings().deadline_s);
  const Variable longer("DETECTOR_OPENCL_DEADLINE", "60");
  EXPECT_EQ(read_settings().build_deadline_s, 540) << "more patience must not cut a build short";
  for (const char* bad : {"0", "-1", "5s", "nan", "1e99"}) {
    EXPECT_TRUE(mentions(error_of([&] { deadline(bad); }), {"DETECTOR_OPENCL_DEADLINE", bad, "seconds"}));
  }
}

}  // namespace
}  // namespace detector::opencl
