#include "backends/cuda/gpu.h"

#include <algorithm>
#include <iterator>

#include "backends/cuda/kernels/block.h"
#include "backends/cuda/platform.h"
#include "backends/cuda/runtime.h"
#include "base/environment.h"
#include "base/nvidia_card.h"
#include "base/quotes.h"
#include "base/text.h"

namespace detector::cuda {
namespace {

// JetPack 5 has no nvidia-smi.
constexpr const char* kDriverRemedy =
    "that `nvidia-smi` shows the GPU or, on a Jetson, that you are in the group video; or use the device cpu";

std::string dotted(int cuda_version) { return concat(cuda_version / 1000, ".", cuda_version % 1000 / 10); }

// A Jetson could read the input where it lies. But its GPU does not cache mapped memory, and the resize reads 12 single
// bytes for each pixel, so a copy is the default: it moves each byte once, while the batch before computes.
bool wants_mapped_input() {
  const std::string given = environment("DETECTOR_CUDA_INPUT");
  const std::string way = lower_case(given);
  if (way.empty() || way == "copied" || way == "mapped") return way == "mapped";
  throw Error("DETECTOR_CUDA_INPUT is " + in_quotes(given), "set it to copied or mapped");
}

// The small Turing chips are sm_75 without tensor cores, and only their names tell.
bool has_tensor_cores(const Gpu& gpu) {
  constexpr const char* kWithout[] = {"GTX 16", " T400",  " T500",  " T550", " T600",
                                      " T1000", " T1200", " T2000", " MX"};
  const auto named = [&](const char* part) { return gpu.name.find(part) != std::string::npos; };
  return gpu.architecture >= 70 &&
         !(gpu.architecture == 75 && std::any_of(std::begin(kWithout), std::end(kWithout), named));
}

}  // namespace

std::string Gpu::cache_key() const {
  return concat(name, "|sm_", architecture, "|", multiprocessors, "|", software, "|", DETECTOR_KERNELS_HASH,
                platform().simulated ? "|simulated" : "");
}

int device_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  cudaGetLastError();
  if (!platform().simulated && !has_nvidia_card()) throw NoNvidiaCard();
  if (status == cudaSuccess || status == cudaErrorNoDevice) {
    throw Error("CUDA finds no GPU", concat("check CUDA_VISIBLE_DEVICES, and ", kDriverRemedy));
  }
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess) cudaGetLastError();
  if (status == cudaErrorStubLibrary || (status == cudaErrorInsufficientDriver && driver == 0)) {
    throw Error("there is no NVIDIA driver", "install one, or use the device cpu");
  }
  if (status == cudaErrorInsufficientDriver) {
    throw Error(
        concat("the NVIDIA driver supports CUDA ", dotted(driver), ", but this build uses ", dotted(CUDART_VERSION)),
        "update the driver, rebuild with an older CUDA, or use the device cpu");
  }
  throw Error(concat("CUDA cannot start: ", cudaGetErrorString(status)), concat("check ", kDriverRemedy));
}

Gpu query_gpu(int index) {
  const int count = device_count();
  if (index >= count) {
    throw Error(concat("there is no cuda:", index, ", as CUDA finds ", count, count == 1 ? " GPU" : " GPUs"),
                "choose one that `detector devices` lists");
  }
  cudaDeviceProp properties{};
  int driver = 0;
  check(cudaGetDeviceProperties(&properties, index), "describe the GPU");
  check(cudaDriverGetVersion(&driver), "read the driver's version");
  Gpu gpu;
  gpu.index = index;
  gpu.name = properties.name;
  gpu.architecture = 10 * properties.major + properties.minor;
  gpu.multiprocessors = properties.multiProcessorCount;
  gpu.memory_bytes = properties.totalGlobalMem;
  gpu.shares_memory = properties.integrated != 0 && properties.canMapHostMemory != 0;
  gpu.maps_input = wants_mapped_input() && gpu.shares_memory;
  gpu.tensor_cores = has_tensor_cores(gpu);
  gpu.cudnn = platform().cudnn;
  gpu.software = concat("driver ", dotted(driver), ", CUDA ", dotted(CUDART_VERSION));
  return gpu;
}

void require_own_kernels(const Gpu& gpu, int code_architecture) {
  const std::string need = concat("our own kernels need sm_", kFirstWithTensorCores, " or later, and ");
  if (gpu.architecture < kFirstWithTensorCores) {
    throw Error(concat(need, gpu.name, " is sm_", gpu.architecture), "use `-kernels library`");
  }
  if (code_architecture < kFirstWithTensorCores) {
    throw Error(concat(need, "this build is for sm_", code_architecture),
                "rebuild with TARGET=native, or use `-kernels library`");
  }
}

}  // namespace detector::cuda
