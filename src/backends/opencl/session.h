// One open device: its context, and what all plans on it share.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "backends/opencl/hardware.h"
#include "backends/opencl/program.h"
#include "backends/opencl/watchdog.h"

namespace detector::opencl {

using Buffer = Owned<cl_mem>;

struct Session {
  /// The result is guarded. Nothing calls the driver until the first program is needed.
  static std::shared_ptr<Session> open(const Hardware& hardware, const Settings& settings);

  std::size_t allocation_limit() const;
  /// Throws an Error that names `what` if one buffer cannot be that large.
  void require_allocation(std::size_t bytes, const std::string& what) const;
  /// The same for all buffers together, beside those that the device holds already.
  void require_total(double bytes, const std::string& what, double held_bytes = 0) const;

  /// For jobs. `contents` may be null.
  Buffer allocate(cl_mem_flags flags, std::size_t bytes, const void* contents = nullptr) const;

  Hardware hardware;
  Settings settings;
  std::shared_ptr<Health> health;
  Owned<cl_context> context;

  std::mutex compiling;             ///< Held while a plan is made. It guards the members below.
  std::array<Program, 2> programs;  ///< For float and half storage.
  std::map<std::string, Kernel> tuned;
};

}  // namespace detector::opencl
