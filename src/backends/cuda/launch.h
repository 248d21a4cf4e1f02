// Starts a kernel. A kernel is a plain struct with `void operator()(unsigned element) const`, callable on the device
// and on the host. device/launch.cu defines `launch_grid` for a GPU; the test double defines it as a host loop.
#pragma once

#include <cuda_runtime_api.h>

#include "base/host_device.h"

namespace detector::cuda {

struct Grid {
  unsigned blocks = 0;
  unsigned threads = 0;   ///< In each block.
  unsigned elements = 0;  ///< Threads beyond this many do nothing.
};

/// What each thread runs.
template <class Kernel>
DETECTOR_HOST_DEVICE void run_thread(const Kernel& kernel, unsigned elements, unsigned block, unsigned threads,
                                     unsigned thread) {
  const unsigned element = block * threads + thread;
  if (element < elements) kernel(element);
}

/// Exists for each type in DETECTOR_FOR_EACH_KERNEL. A failure shows only through cudaGetLastError.
template <class Kernel>
void launch_grid(const Kernel& kernel, Grid grid, cudaStream_t stream);

}  // namespace detector::cuda
