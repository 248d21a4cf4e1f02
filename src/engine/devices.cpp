#include "engine/devices.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/opencl/opencl_backend.h"
#include "backends/reference/reference_backend.h"
#include "base/error.h"
#include "base/nvidia_card.h"
#include "base/quotes.h"
#include "base/text.h"
#include "build_config.h"
#include "detector/system.h"
#include "engine/gpu_finder.h"

namespace detector {
namespace {

std::unique_ptr<Device> open_named(const std::string& name, Precision precision, KernelChoice kernels) {
  if (name == "cpu") return cpu::open_device();
  if (name == "reference") return reference::open_device();
  const std::size_t colon = name.find(':');
  const std::string kind = name.substr(0, colon);
  const std::string index = colon == std::string::npos ? "0" : name.substr(colon + 1);
  const bool numbered = !index.empty() && index.size() < 5 &&
                        std::all_of(index.begin(), index.end(), [](unsigned char c) { return std::isdigit(c) != 0; });
  if (kind == "cuda" && numbered) {
    return cuda::open_device(std::stoi(index), is_16_bit(precision) ? Precision::fp16 : precision, kernels);
  }
  if (kind == "opencl" && numbered) return opencl::open_device(std::stoi(index));
  throw Error("there is no device called " + in_quotes(name),
              "use auto, cpu, cuda, cuda:N, opencl, opencl:N or reference");
}

// A GPU without its library still runs our own kernels.
DeviceInfo describe_cuda(int index) {
  try {
    return cuda::open_device(index)->info();
  } catch (const Error& error) {
    if (!has_fp16_device(concat("cuda:", index), KernelChoice::own)) throw;
    const DeviceInfo bare = cuda::open_device(index, Precision::fp16, KernelChoice::own)->info();
    return {bare.id, bare.name, concat(error.what(), "; the kernels own run without it"), false, bare.simulated};
  }
}

void list_cuda(std::vector<DeviceInfo>& devices) {
  std::string id = "cuda";
  for (int index = 0, count = 1; index < count; ++index) {
    try {
      count = cuda::device_count();
      id = concat("cuda:", index);
      devices.push_back(describe_cuda(index));
    } catch (const Error& error) {
      devices.push_back({id, "", error.what(), false});
    }
  }
}

DeviceInfo describe_opencl(const opencl::ListedDevice& listed) {
  try {
    DeviceInfo info = opencl::open_device(listed.index)->info();
    if (!listed.gpu) info.details += "; used only when named";
    return info;
  } catch (const Error& error) {
    return {concat("opencl:", listed.index), listed.name, error.what(), false};
  }
}

void list_opencl(std::vector<DeviceInfo>& devices) {
  try {
    for (const opencl::ListedDevice& listed : opencl::list_devices()) devices.push_back(describe_opencl(listed));
  } catch (const Error& error) {
    devices.push_back({"opencl", "", error.what(), false});
  }
}

}  // namespace

std::unique_ptr<Device> open_device(const std::string& name, Precision precision, KernelChoice kernels) {
  std::unique_ptr<Device> device = open_named(name, precision, kernels);
  if (precision == Precision::fp16 && !device->has_fp16()) {
    throw Error(concat("FP16 needs a GPU, but the device is ", device->info().id),
                "use the precision half, auto or fp32");
  }
  return device;
}

bool is_cuda(const DeviceInfo& device) { return device.id.rfind("cuda", 0) == 0; }

bool wants_own_kernels(const ModelOptions& options) { return resolve(options.kernels) != KernelChoice::library; }

void note_ignored_kernels(const DeviceInfo& device, const ModelOptions& options) {
  if (options.kernels == KernelChoice::automatic) return;
  if (!is_cuda(device)) {
    inform(options.log, concat("The choice of kernels is for CUDA, and has no effect on ", device.id));
  } else if (options.precision == Precision::fp32) {
    inform(options.log, "The choice of kernels is for FP16, and has no effect on FP32");
  }
}

std::string reason_against_cuda(const Error& error) {
  return dynamic_cast<const NoNvidiaCard*>(&error) != nullptr ? "" : error.what();
}

std::unique_ptr<Device> first_device(const ModelOptions& options) {
  if (options.device != "auto") return open_device(options.device, options.precision, options.kernels);
  std::string without_cuda;
  try {
    if (cuda::switches().gpu) return open_device("cuda", options.precision, options.kernels);
  } catch (const Error& error) {
    without_cuda = reason_against_cuda(error);
  }
  std::vector<std::unique_ptr<Device>> gpus = OpenclFinder().open(options.log);
  if (!gpus.empty()) return std::move(gpus.front());
  if (!without_cuda.empty()) {
    if (options.precision == Precision::fp16) throw Error(without_cuda, kCpuLacksFp16);
    inform(options.log, "Running on the CPU: " + without_cuda);
  }
  return open_device("cpu", options.precision, options.kernels);
}

bool has_fp16_device(const std::string& name, KernelChoice kernels) {
  ModelOptions options{name, Precision::fp16};
  options.kernels = kernels;
  try {
    return first_device(options) != nullptr;
  } catch (const Error&) {
    return false;
  }
}

CompileOptions compile_options(const ModelOptions& options, Precision precision) {
  if (options.threads < 0) throw Error(concat("the thread count is ", options.threads), "give 1 or more, or 0 for all");
  if (options.workspace_mb < 0) throw Error(concat("the workspace is ", options.workspace_mb, " MB"), "give 0 or more");
  const std::size_t workspace_bytes = static_cast<std::size_t>(options.workspace_mb) << 20;
  return {precision, options.threads, options.isa, workspace_bytes, options.log, options.kernels};
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices{cpu::open_device()->info()};
  if (cuda::switches().gpu) list_cuda(devices);
  if (DETECTOR_OPENCL != 0) list_opencl(devices);
  return devices;
}

BuildInfo build_info() {
  const cuda::Switches switches = cuda::switches();
  return {DETECTOR_VERSION,          switches.gpu,         switches.cudnn,       switches.cudnn_half,
          DETECTOR_OPENCV != 0,      DETECTOR_OPENMP != 0, DETECTOR_OPENCL != 0, DETECTOR_GPU_ARCHITECTURES,
          cpu::usable_isas().front()};
}

}  // namespace detector
