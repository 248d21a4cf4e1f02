#include "deviceless/engines.h"

#include <algorithm>
#include <deque>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/text.h"

namespace detector::deviceless {
namespace {

using Integers = std::vector<std::int64_t>;

class Descriptor {
 public:
  Descriptor(const Cudnn& cudnn, cudnnBackendDescriptorType_t type) : cudnn_(cudnn) {
    check(DETECTOR_CUDNN(cudnn_, cudnnBackendCreateDescriptor)(type, &handle_));
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { DETECTOR_CUDNN(cudnn_, cudnnBackendDestroyDescriptor)(handle_); }

  cudnnBackendDescriptor_t handle() const { return handle_; }

  template <class T>
  void set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const std::vector<T>& values) {
    check(DETECTOR_CUDNN(cudnn_, cudnnBackendSetAttribute)(handle_, name, type, values.size(), values.data()));
  }
  void set(cudnnBackendAttributeName_t name, const Integers& values) { set(name, CUDNN_TYPE_INT64, values); }
  void set(cudnnBackendAttributeName_t name, const Descriptor& value) {
    set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::vector{value.handle_});
  }

  /// Fills `room`, and returns the part that was used.
  template <class T>
  std::vector<T> get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::vector<T> room) const {
    std::int64_t count = 0;
    check(DETECTOR_CUDNN(cudnn_, cudnnBackendGetAttribute)(handle_, name, type, room.size(), &count, room.data()));
    room.resize(std::min<std::size_t>(count, room.size()));
    return room;
  }

  bool try_finalize() { return DETECTOR_CUDNN(cudnn_, cudnnBackendFinalize)(handle_) == CUDNN_STATUS_SUCCESS; }
  void finalize() { check(DETECTOR_CUDNN(cudnn_, cudnnBackendFinalize)(handle_)); }

 private:
  void check(cudnnStatus_t status) const {
    if (status == CUDNN_STATUS_SUCCESS) return;
    char reason[1024] = {};
    DETECTOR_CUDNN(cudnn_, cudnnGetLastErrorString)(reason, sizeof reason);
    throw std::runtime_error(concat(DETECTOR_CUDNN(cudnn_, cudnnGetErrorString)(status), ": ", reason));
  }

  const Cudnn& cudnn_;
  cudnnBackendDescriptor_t handle_ = nullptr;
};

/// Nominal figures of a V100, a Xavier and an H100. cuDNN wants every field.
std::string device_json(int sm) {
  const struct {
    int sm, multiprocessors, shared_memory, reserved_shared_memory, cache_kib;
  } known[] = {{70, 80, 98304, 0, 6144}, {72, 8, 98304, 0, 512}, {90, 132, 232448, 1024, 51200}};
  for (const auto& gpu : known) {
    if (gpu.sm != sm) continue;
    return concat(R"({"deviceName": "described", "deviceVer": )", 10 * sm, R"(, "multiProcessorCount": )",
                  gpu.multiprocessors, R"(, "maxSharedMemoryPerBlockOptin": )", gpu.shared_memory,
                  R"(, "reservedSharedMemoryPerBlock": )", gpu.reserved_shared_memory, R"(, "l2CacheSize": )",
                  gpu.cache_kib * 1024, R"(, "maxCtasPerSM": 32, "maxThreadsPerSM": 2048, "warpSize": 32,
        "maxThreadsPerBlock": 1024, "maxSharedMemoryPerBlock": 49152, "regsPerBlock": 65536, "maxRegistersPerSM": 65536,
        "maxBlockSize": [1024, 1024, 64], "maxGridSize": [2147483647, 65535, 65535], "totalGlobalMem": 17179869184,
        "smClockRateKHz": 1400000, "memClockRateKHz": 877000, "pciDeviceId": 0, "cudaDeviceId": 0, "isTccDriver": 0,
        "supportCoopLaunch": 1, "driverVer": 13000})");
  }
  throw std::runtime_error(concat("sm_", sm, " is not described; use 70, 72 or 90"));
}

void describe_tensor(Descriptor& tensor, const simulated::Work& work, char id, const Integers& nchw) {
  const std::int64_t c = nchw[1], h = nchw[2], w = nchw[3];
  tensor.set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
             std::vector{work.half ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT});
  tensor.set(CUDNN_ATTR_TENSOR_DIMENSIONS, nchw);
  tensor.set(CUDNN_ATTR_TENSOR_STRIDES,
             work.nhwc ? Integers{h * w * c, 1, w * c, c} : Integers{c * h * w, h * w, w, 1});
  tensor.set(CUDNN_ATTR_TENSOR_UNIQUE_ID, Integers{id});
  tensor.set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Integers{std::min<std::int64_t>(work.alignment, 16)});
  tensor.finalize();
}

void describe_convolution(Descriptor& convolution, const simulated::Work& work) {
  const auto pair = [](const int(&values)[2]) { return Integers{values[0], values[1]}; };
  convolution.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
                  std::vector{work.half_sums ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT});
  convolution.set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, std::vector{CUDNN_CROSS_CORRELATION});
  convolution.set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Integers{2});
  convolution.set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, pair(work.shape.padding));
  convolution.set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, pair(work.shape.padding));
  convolution.set(CUDNN_ATTR_CONVOLUTION_DILATIONS, pair(work.shape.dilation));
  convolution.set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, pair(work.shape.stride));
  convolution.finalize();
}

/// The calls that the back end makes never compile a kernel, so an engine that has to does not count.
bool is_precompiled_for_tensor_cores(const Cudnn& cudnn, const Descriptor& configuration) {
  const Descriptor engine(cudnn, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  configuration.get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::vector{engine.handle()});
  const auto numerical = engine.get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                    std::vector<cudnnBackendNumericalNote_t>(CUDNN_NUMERICAL_NOTE_TYPE_COUNT));
  const auto behaviour = engine.get(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                                    std::vector<cudnnBackendBehaviorNote_t>(CUDNN_BEHAVIOR_NOTE_TYPE_COUNT));
  return std::count(numerical.begin(), numerical.end(), CUDNN_NUMERICAL_NOTE_TENSOR_CORE) != 0 &&
         std::count(behaviour.begin(), behaviour.end(), CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
}

std::optional<std::int64_t> first_plan(const Cudnn& cudnn, const Descriptor& graph, const Descriptor& device) {
  Descriptor heuristic(cudnn, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, std::vector{CUDNN_HEUR_MODE_A});
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, device);
  heuristic.finalize();

  constexpr std::size_t kMostConfigurations = 128;
  std::deque<Descriptor> configurations;
  std::vector<cudnnBackendDescriptor_t> handles(kMostConfigurations);
  for (auto& handle : handles) handle = configurations.emplace_back(cudnn, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).handle();
  const std::size_t count = heuristic.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles).size();
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_precompiled_for_tensor_cores(cudnn, configurations[i])) continue;
    Descriptor plan(cudnn, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configurations[i]);
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, device);
    if (plan.try_finalize())
      return plan.get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, Integers(1))[0];
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::int64_t> tensor_core_workspace(const Cudnn& cudnn, int sm, const simulated::Work& convolution) {
  const std::string json = device_json(sm);
  Descriptor device(cudnn, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
  device.set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::vector(json.begin(), json.end()));
  device.finalize();

  const simulated::ConvolutionShape& s = convolution.shape;
  Descriptor x(cudnn, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  Descriptor w(cudnn, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  Descriptor y(cudnn, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  Descriptor settings(cudnn, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  describe_tensor(x, convolution, 'x', {s.batch, s.channels, s.height, s.width});
  describe_tensor(w, convolution, 'w', {s.filters, s.channels / s.groups, s.size[0], s.size[1]});
  describe_tensor(y, convolution, 'y', {s.batch, s.filters, s.output[0], s.output[1]});
  describe_convolution(settings, convolution);

  Descriptor operation(cudnn, CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
  operation.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, x);
  operation.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, w);
  operation.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, y);
  operation.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, settings);
  operation.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, std::vector{1.0F});
  operation.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, std::vector{0.0F});
  operation.finalize();
  Descriptor graph(cudnn, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation);
  graph.finalize();
  return first_plan(cudnn, graph, device);
}

}  // namespace detector::deviceless
