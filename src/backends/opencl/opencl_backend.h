// The OpenCL back end. Whatever fails or stalls in a driver is thrown as a DeviceError.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/backend.h"

namespace detector::opencl {

/// There is no loader, or no driver has a device, as on most machines.
class Absent : public Error {
 public:
  using Error::Error;
};

struct ListedDevice {
  int index = 0;  ///< The N of opencl:N.
  std::string name;
  bool gpu = false;  ///< Otherwise it is a CPU or an accelerator.
};

/// GPUs come first, the most powerful at their head. Throws an Absent that says why if there is none.
std::vector<ListedDevice> list_devices();

/// Throws if that device is missing or unusable. Builds nothing yet.
std::unique_ptr<Device> open_device(int index);

}  // namespace detector::opencl
