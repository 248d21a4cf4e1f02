#include "backends/cuda/cuda_backend.h"

#include <utility>

#include "backends/cuda/kernels/boundary.h"
#include "backends/cuda/libraries.h"
#include "backends/cuda/plan.h"
#include "backends/cuda/platform.h"
#include "base/text.h"

namespace detector::cuda {
namespace {

class CudaDevice : public Device {
 public:
  explicit CudaDevice(Gpu gpu) : gpu_(std::move(gpu)) {}

  DeviceInfo info() const override {
    const std::string details =
        concat("sm_", gpu_.architecture, ", ", gpu_.multiprocessors, " multiprocessors, ",
               describe_bytes(static_cast<double>(gpu_.memory_bytes)), gpu_.shares_memory ? " shared with the CPU" : "",
               gpu_.tensor_cores ? ", tensor cores; " : ", no tensor cores; ", gpu_.software);
    return {concat("cuda:", gpu_.index), gpu_.name, details, true, platform().simulated};
  }

  Precision half_precision() const override { return Precision::fp16; }
  bool prefers_fp16() const override { return platform().cudnn_half; }
  std::string cache_key() const override { return gpu_.cache_key(); }

  std::shared_ptr<const Plan> compile(const Graph& graph, const CompileOptions& options) const override {
    select_device(gpu_.index);
    check_kernels_run();
    return std::make_shared<const CudaPlan>(gpu_, graph, options);
  }

 private:
  // A build for another architecture fails only at its first launch, which should be now, while the CPU can take over.
  static void check_kernels_run() {
    const Stream stream;
    const DeviceMemory status = allocate(sizeof(int), "status");
    stream.launch(BeginRun{{static_cast<int*>(status.get())}}, 1);
    stream.synchronize();
  }

  Gpu gpu_;
};

}  // namespace

Switches switches() { return {true, platform().cudnn, platform().cudnn_half}; }

std::unique_ptr<Device> open_device(int index, Precision precision, KernelChoice kernels) {
  Gpu gpu = query_gpu(index);
  if (precision == Precision::fp16 && kernels == KernelChoice::own) {
    require_own_kernels(gpu, gpu.architecture);
  } else {
    gpu.software += ", " + load_main_library(gpu);
  }
  return std::make_unique<CudaDevice>(std::move(gpu));
}

std::unique_ptr<Device> open_device(int index, Tiling forced) {
  Gpu gpu = query_gpu(index);
  gpu.forced_tiling = forced;
  return std::make_unique<CudaDevice>(std::move(gpu));
}

}  // namespace detector::cuda
