#include "backends/cuda/kept_device.h"

#include "backends/cuda/runtime.h"

namespace detector::cuda {

KeptDevice::KeptDevice() : index_(current_device()) {}

KeptDevice::~KeptDevice() {
  if (current_device() != index_ && cudaSetDevice(index_) != cudaSuccess) cudaGetLastError();
}

}  // namespace detector::cuda
