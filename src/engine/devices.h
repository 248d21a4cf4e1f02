// From a device's name to its back end.
#pragma once

#include <functional>
#include <string>

#include "detector/model.h"
#include "runtime/backend.h"

namespace detector {

/// Calls `use` with the device that the options name. Under "auto" that is the first GPU; if there is none, or `use`
/// throws an Error on it, the log says why and `use` gets the CPU. A precision that the device lacks is an Error.
void with_device(const ModelOptions& options, const std::function<void(const Device&)>& use);

CompileOptions compile_options(const ModelOptions& options, Precision precision);

}  // namespace detector
