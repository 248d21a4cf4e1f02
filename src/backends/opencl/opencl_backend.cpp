#include "backends/opencl/opencl_backend.h"

#include <algorithm>

#include "backends/opencl/api.h"
#include "base/text.h"

namespace detector::opencl {

std::vector<ListedDevice> list_devices() {
  const Api cl = load_api();
  cl_platform_id platforms[16];
  cl_uint count = 0;
  if (cl.clGetPlatformIDs(16, platforms, &count) != CL_SUCCESS) count = 0;
  std::vector<ListedDevice> devices;
  for (cl_uint p = 0; p < std::min(count, 16U); ++p) {
    cl_device_id ids[16];
    cl_uint found = 0;
    if (cl.clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 16, ids, &found) != CL_SUCCESS) continue;
    for (cl_uint d = 0; d < std::min(found, 16U); ++d) {
      char name[256] = {};
      cl_device_type type = 0;
      cl.clGetDeviceInfo(ids[d], CL_DEVICE_NAME, sizeof name - 1, name, nullptr);
      cl.clGetDeviceInfo(ids[d], CL_DEVICE_TYPE, sizeof type, &type, nullptr);
      devices.push_back({0, name, (type & CL_DEVICE_TYPE_GPU) != 0});
    }
  }
  if (devices.empty()) throw Error("no OpenCL driver has a device", "install one, or use the device cpu");
  std::stable_partition(devices.begin(), devices.end(), [](const ListedDevice& device) { return device.gpu; });
  for (std::size_t i = 0; i < devices.size(); ++i) devices[i].index = static_cast<int>(i);
  return devices;
}

std::unique_ptr<Device> open_device(int index) {
  throw Error(concat("opencl:", index, " has no kernels yet"), "use the device cpu");
}

}  // namespace detector::opencl
