// Stands for the back end in a build with OPENCL=0.
#include "backends/opencl/opencl_backend.h"

namespace detector::opencl {
namespace {

[[noreturn]] void refuse() {
  throw Absent("this build has no OpenCL back end (OPENCL=0)",
               "install opencl-c-headers and rebuild with `make OPENCL=1`, or use the device cpu");
}

}  // namespace

std::vector<ListedDevice> list_devices() { refuse(); }
std::unique_ptr<Device> open_device(int /*index*/) { refuse(); }

}  // namespace detector::opencl
