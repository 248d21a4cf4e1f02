// The back end on given hardware. Tests pass other limits than the driver's own, or watch its calls.
#pragma once

#include <memory>

#include "backends/opencl/hardware.h"
#include "runtime/backend.h"

namespace detector::opencl {

std::unique_ptr<Device> open_hardware(const Hardware& hardware, const Settings& settings);

}  // namespace detector::opencl
