#include "engine/devices.h"

#include <algorithm>
#include <cctype>

#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/reference/reference_backend.h"
#include "base/error.h"
#include "base/text.h"
#include "build_config.h"
#include "detector/system.h"

namespace detector {
namespace {

std::unique_ptr<Device> open_named(const std::string& name) {
  if (name == "cpu") return cpu::open_device();
  if (name == "reference") return reference::open_device();
  const std::size_t colon = name.find(':');
  const std::string kind = name.substr(0, colon);
  const std::string index = colon == std::string::npos ? "0" : name.substr(colon + 1);
  const bool numbered = !index.empty() && index.size() < 5 &&
                        std::all_of(index.begin(), index.end(), [](unsigned char c) { return std::isdigit(c) != 0; });
  if (kind == "cuda" && numbered) return cuda::open_device(std::stoi(index));
  if (kind == "opencl") throw Error("this build has no OpenCL back end", "use the device cpu or cuda");
  throw Error(concat("there is no device called \"", name, "\""), "use auto, cpu, cuda, cuda:N or reference");
}

void use_named(const std::string& name, const ModelOptions& options, const std::function<void(const Device&)>& use) {
  const std::unique_ptr<Device> device = open_named(name);
  if (options.precision == Precision::fp16 && !device->has_fp16()) {
    throw Error(concat("FP16 needs a GPU, but the device is ", device->info().id), "use the precision auto or fp32");
  }
  use(*device);
}

}  // namespace

void with_device(const ModelOptions& options, const std::function<void(const Device&)>& use) {
  if (options.device != "auto") return use_named(options.device, options, use);
  if (cuda::switches().gpu) {
    try {
      return use_named("cuda", options, use);
    } catch (const Error& error) {
      if (options.precision == Precision::fp16) throw;
      inform(options.log, concat("Running on the CPU: ", error.what()));
    }
  }
  use_named("cpu", options, use);
}

CompileOptions compile_options(const ModelOptions& options, Precision precision) {
  if (options.threads < 0) throw Error(concat("the thread count is ", options.threads), "give 1 or more, or 0 for all");
  if (options.workspace_mb < 0) throw Error(concat("the workspace is ", options.workspace_mb, " MB"), "give 0 or more");
  return {precision, options.threads, options.isa, static_cast<std::size_t>(options.workspace_mb) << 20, options.log};
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices{cpu::open_device()->info()};
  if (!cuda::switches().gpu) return devices;
  std::string id = "cuda";
  for (int index = 0, count = 1; index < count; ++index) {
    try {
      count = cuda::device_count();
      id = concat("cuda:", index);
      devices.push_back(cuda::open_device(index)->info());
    } catch (const Error& error) {
      devices.push_back({id, "", error.what(), false});
    }
  }
  return devices;
}

BuildInfo build_info() {
  const cuda::Switches switches = cuda::switches();
  return {DETECTOR_VERSION,          switches.gpu,         switches.cudnn,       switches.cudnn_half,
          DETECTOR_OPENCV != 0,      DETECTOR_OPENMP != 0, DETECTOR_OPENCL != 0, DETECTOR_GPU_ARCHITECTURES,
          cpu::usable_isas().front()};
}

}  // namespace detector
