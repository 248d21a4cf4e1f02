// What the environment may say about OpenCL. docs/opencl.md describes the variables.
#pragma once

#include <cstddef>

namespace detector::opencl {

struct Settings {
  double deadline_s = 20;                     ///< The longest time without progress.
  double build_deadline_s = 180;              ///< A compiler shows no progress, and Intel's has been seen to take 40 s.
  double launch_ms = 20;                      ///< Far below the few hundred after which a driver may reset the GPU.
  std::size_t allocation_bytes = 0x7FFFFFFF;  ///< Kernels index with 32 bits.
  bool map = true;                            ///< Whether buffers in shared memory are mapped rather than copied.
};

/// Throws an Error that names a variable whose value makes no sense.
Settings read_settings();

}  // namespace detector::opencl
