// The devices that the installed drivers offer, and their limits.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "backends/opencl/api.h"
#include "backends/opencl/settings.h"

namespace detector::opencl {

struct Hardware {
  Api cl;
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  int index = 0;
  std::string name;
  std::string version;    ///< "OpenCL 3.0 NEO"
  std::string driver;     ///< Its version.
  std::string software;   ///< The platform and its version.
  std::string objection;  ///< Why it cannot be used, or empty.
  bool gpu = false;
  bool shares_memory = false;
  int compute_units = 0;
  int megahertz = 0;
  std::size_t group_items = 0;
  std::size_t local_bytes = 0;
  std::size_t allocation_bytes = 0;
  std::size_t memory_bytes = 0;

  std::string id() const;
  std::string cache_key() const;
};

/// In the order of `list_devices`. Throws if there is none.
std::vector<Hardware> find_hardware(const Settings& settings);

}  // namespace detector::opencl
