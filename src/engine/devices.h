// From a device's name to its back end.
#pragma once

#include <memory>
#include <string>

#include "detector/model.h"
#include "runtime/backend.h"

namespace detector {

/// Follows a GPU's error, whose own remedy may be the CPU, when FP16 was asked for.
constexpr const char* kCpuLacksFp16 = "fp16 needs a GPU, so the CPU also needs the precision half, auto or fp32";

/// `name` is not "auto". A missing device is an Error, and so is a precision that it lacks.
std::unique_ptr<Device> open_device(const std::string& name, Precision precision, KernelChoice kernels);

bool is_cuda(const DeviceInfo& device);

/// Whether the options ask for our tensor-core kernels, in all layers or where they are faster.
bool wants_own_kernels(const ModelOptions& options);

/// Says so if the options choose kernels and the device or the precision has no such choice.
void note_ignored_kernels(const DeviceInfo& device, const ModelOptions& options);

/// The device that the options name. With no model to try, "auto" is the first GPU that opens, else the CPU.
std::unique_ptr<Device> first_device(const ModelOptions& options);

/// Whether `first_device` would open one by that name, or "auto", for FP16 with those kernels.
bool has_fp16_device(const std::string& name, KernelChoice kernels);

CompileOptions compile_options(const ModelOptions& options, Precision precision);

/// What to tell a user who left the device to us, when CUDA has thrown `error`. Empty if there is no NVIDIA card.
std::string reason_against_cuda(const Error& error);

}  // namespace detector
