// Stands for the back end in a build with GPU=0.
#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/kept_device.h"

namespace detector::cuda {
namespace {

[[noreturn]] void refuse() {
  throw Error("this build has no CUDA back end (GPU=0)", "rebuild with `make GPU=1`, or use the device cpu");
}

}  // namespace

Switches switches() { return {}; }
int device_count() { refuse(); }
std::unique_ptr<Device> open_device(int /*index*/, Precision /*precision*/, KernelChoice /*kernels*/) { refuse(); }
std::vector<Tiling> every_tiling() { refuse(); }
std::unique_ptr<Device> open_device(int /*index*/, Tiling /*forced*/) { refuse(); }
KeptDevice::KeptDevice() : index_(0) {}
KeptDevice::~KeptDevice() { static_cast<void>(index_); }

}  // namespace detector::cuda
