// The reference back end: slow, plain, and the judge in tests.
#pragma once

#include <memory>

#include "runtime/backend.h"

namespace detector::reference {

std::unique_ptr<Device> open_device();

}  // namespace detector::reference
