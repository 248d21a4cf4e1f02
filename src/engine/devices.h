// From a device's name to its back end.
#pragma once

#include <memory>
#include <string>

#include "detector/model.h"
#include "runtime/backend.h"

namespace detector {

/// `name` is not "auto". A missing device is an Error, and so is a precision that it lacks.
std::unique_ptr<Device> open_device(const std::string& name, Precision precision);

/// The device that the options name. With no model to try, "auto" is the first GPU that opens, else the CPU.
std::unique_ptr<Device> first_device(const ModelOptions& options);

CompileOptions compile_options(const ModelOptions& options, Precision precision);

}  // namespace detector
