// Measurements on the device. Each is kept in the disk cache for a month.
#pragma once

#include <cstddef>

#include "backends/opencl/session.h"
#include "runtime/backend.h"

namespace detector::opencl {

/// Its user holds Session::compiling.
class Tuner {
 public:
  Tuner(Session& session, Program& program, Watchdog& watchdog, const CompileOptions& options)
      : session_(session), program_(program), watchdog_(watchdog), options_(options) {}

  /// Sets Program::flop_per_ms.
  void measure_speed();

  /// The faster of the direct and the tiled kernel for a direct step, whose weights are in a guarded buffer.
  Kernel choose(const Step& step, cl_mem weights);

 private:
  void announce();

  Session& session_;
  Program& program_;
  Watchdog& watchdog_;
  const CompileOptions& options_;
  bool announced_ = false;
};

}  // namespace detector::opencl
