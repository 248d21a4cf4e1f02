// An in-order command queue, for jobs of one Watchdog. Nothing waits until `follow` or `finish`.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "backends/opencl/session.h"

namespace detector::opencl {

/// One that is null is not used by the kernel.
struct Operands {
  cl_mem out = nullptr;
  cl_mem in = nullptr;
  cl_mem other = nullptr;
  cl_mem constants = nullptr;
};

/// Steps, activities and host memory that are handed to it must outlive it, or the next `finish`.
class Queue {
 public:
  Queue(const Session& session, const Program& program, Progress& progress);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  /// Waits for whatever a failure has left running.
  ~Queue();

  /// The whole step, in launches that each take about Settings::launch_ms at most, but leave no compute unit idle.
  void launch(const Step& step, const Operands& operands, int images);
  void launch_items(const Step& step, const Operands& operands, int images, std::size_t first, std::size_t end);

  void write(cl_mem buffer, const void* from, std::size_t bytes, const std::string& activity);
  void read(cl_mem buffer, void* to, std::size_t bytes, const std::string& activity);
  void* map(cl_mem buffer, cl_map_flags flags, std::size_t bytes, const std::string& activity);
  void unmap(cl_mem buffer, void* mapped, const std::string& activity);

  /// Unmaps without a Progress, whose watchdog may be gone by the time that buffers are released.
  void discard_mapping(cl_mem buffer, void* mapped);

  /// Returns when only the last command is left. This tells a slow device from a stalled one, and where it stalled.
  void follow();
  void finish();
  /// The same, returning the time that the device spent on the commands.
  double finish_timed();

 private:
  struct Command {
    Owned<cl_event> event;
    const std::string* activity;
  };

  template <class Enqueue>
  void enqueue(const char* call, const std::string& activity, Enqueue function);
  void flush();
  void wait();

  const Api& cl_;
  const Health& health_;
  const Program& program_;
  Progress& progress_;
  double launch_ms_;
  std::size_t least_groups_;
  Owned<cl_command_queue> queue_;
  Buffer status_;
  std::array<Owned<cl_kernel>, kKernelNames.size()> kernels_;  ///< Arguments are state, so threads cannot share these.
  std::vector<Command> commands_;
  double unflushed_flop_ = 0;
};

}  // namespace detector::opencl
