// The CPU back end.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/backend.h"

namespace detector::cpu {

std::unique_ptr<Device> open_device();

/// The instruction sets of this build that this CPU can run, the default first.
std::vector<std::string> usable_isas();

}  // namespace detector::cpu
