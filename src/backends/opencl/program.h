// The kernels, built for one device and one precision.
#pragma once

#include <cstddef>
#include <string>

#include "backends/opencl/api.h"
#include "backends/opencl/step.h"
#include "detector/error.h"

namespace detector::opencl {

struct Session;

struct Program {
  Owned<cl_program> handle;
  bool ready = false;
  bool half = false;
  std::string cache_key;
  /// One size for each kernel, since some drivers compile again for every size; 0 if the device cannot run it.
  std::array<std::size_t, kKernelNames.size()> group_items{};
  double flop_per_ms = 0;  ///< Of the direct convolution, or 0 until it is measured. It sets the length of launches.

  bool has(Kernel kernel) const { return group_items[static_cast<std::size_t>(kernel)] > 0; }
  std::size_t value_bytes() const { return half ? 2 : 4; }
};

/// The files of kernels/, end to end.
const char* kernel_source();

/// Loads it from the disk cache or else builds it, once. The caller holds Session::compiling.
Program& obtain_program(Session& session, bool half, const LogSink& log);

}  // namespace detector::opencl
