// The first OpenCL device, with its driver's calls counted and, on request, disturbed.
#pragma once

#include <atomic>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "backends/opencl/device.h"
#include "backends/opencl/kernels/arguments.h"
#include "backends/reference/cases.h"
#include "support/support.h"

namespace detector::opencl {

struct Spy {
  std::atomic<int> source_builds = 0, timings = 0, waits = 0, maps = 0, unmaps = 0, copies = 0;
  std::atomic<int> creations = 0, releases = 0;  ///< Of contexts, queues and buffers.
  std::atomic<std::size_t> largest_group = 0, largest_buffer = 0;

  /// These replace the driver's timer.
  std::atomic<cl_ulong> item_ns = 1000;
  std::atomic<cl_ulong> items_at_once = 1;  ///< Fewer take as long.
  std::atomic<int> hiccups = 0;             ///< The next tiled launches that other work delays, each by another time.
  std::atomic<bool> tiled_is_faster = false;
  /// These run on the back end's threads before the real call. Any answer but CL_SUCCESS takes its place.
  std::function<cl_int(const Arguments&)> before_launch;
  std::function<cl_int()> before_build;
  /// The launches of this layer stay CL_RUNNING, and a map behind one never returns, as where it drains the queue.
  std::atomic<int> stalled_layer = -2;
  std::atomic<bool> has_stalled = false;
};

/// Stands for a call that never returns.
cl_int hang();

/// Sets an environment variable for as long as it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

class OpenClTest : public ::testing::Test {
 protected:
  /// Skips the test if there is no device.
  void SetUp() override;

  /// With `hardware` and `settings` as they are now.
  std::unique_ptr<Device> open() const { return open_hardware(hardware, settings); }

  Hardware hardware;
  Settings settings;
  std::shared_ptr<Spy> spy;

 private:
  Variable no_cache_{"DETECTOR_CACHE_DIR", "off"};  // The spy's times must not reach the user's cache.
};

/// Convolutions of 16 channels on 12x12, numbered from layer 0.
Graph chain(int layers);

/// One run on ones.
Response run_once(const Plan& plan, const Graph& graph);

}  // namespace detector::opencl
