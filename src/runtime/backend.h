// What a back end provides: compile a plan, open an executor, run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "detector/error.h"
#include "detector/types.h"
#include "graph/candidates.h"
#include "graph/graph.h"
#include "graph/resize.h"

namespace detector {

/// One batch. Whatever it points to stays valid until the `wait` for it returns.
struct Request {
  int count = 0;                      ///< From 1 to the executor's batch size.
  const ImageView* frames = nullptr;  ///< Either this many pictures, for a network of 1 to 4 channels,
  const float* tensors = nullptr;     ///< or this many channel-major inputs, end to end.
  Preprocessing preprocessing;
  std::optional<float> threshold;  ///< With one, the heads are decoded; without, Graph::outputs are returned.
  bool prototypes = true;          ///< With a threshold: fill in Candidates::prototypes, if the graph has any.
};

/// Callers reuse one, so that a steady stream of frames allocates nothing.
struct Response {
  std::vector<Candidates> candidates;        ///< For each image, if the request had a threshold.
  std::vector<std::vector<Tensor>> tensors;  ///< For each image, if it had none.
  StageTimes times;
  std::optional<int> non_finite_layer;  ///< The first layer seen to give NaN or infinity in any image.
  /// With `non_finite_layer`: the same for each image, and those without one have their results. It stays empty if the
  /// back end cannot tell the images apart, and then all results are void.
  std::vector<std::optional<int>> non_finite_layers;
};

/// The memory and streams of one caller. At most two requests are in flight, and they finish in order.
class Executor {
 public:
  virtual ~Executor() = default;

  /// A back end that computes on the caller's thread may leave all the work to `wait`.
  virtual void submit(const Request& request) = 0;
  /// The oldest request is over even if this throws.
  virtual void wait(Response& response) = 0;
  /// Runs `request`, a full batch of tensors, step by step, `runs` times. Nothing may be in flight.
  virtual std::vector<StepProfile> profile(const Request& request, int runs) = 0;
};

/// Of the convolutions that are matrix products (so not the depthwise ones), how many run on tensor cores.
struct TensorCoreUse {
  int on_tensor_cores = 0;
  int convolutions = 0;
  int own = 0;  ///< Those that run in kernels of ours, not a library's.
};

/// A compiled graph with its packed weights: immutable, shared between threads, and independent of the graph.
class Plan {
 public:
  virtual ~Plan() = default;

  /// The plan must outlive the executor.
  virtual std::unique_ptr<Executor> open(int batch) const = 0;
  /// The CPU threads of one executor; 0 on a GPU.
  virtual int threads() const { return 0; }
  virtual TensorCoreUse tensor_core_use() const { return {}; }
  /// Whether this is an FP32 plan for the CPU that would be faster in Precision::half.
  virtual bool gains_from_half() const { return false; }
  /// Of a plan in Precision::half: "with 95% of the arithmetic in int16 (avx512-vnni)".
  virtual std::string describe_half() const { return ""; }
  /// False if the time for choosing kernels ran out, so that a later load may choose others.
  virtual bool fully_tuned() const { return true; }
  /// For one image and each step of a profile, the least time of its arithmetic. Empty if the peak rate is unknown.
  virtual std::vector<double> floors_ms() const { return {}; }
  /// Host memory that the device reads directly. Null if the back end has no such memory, or none is left.
  virtual std::shared_ptr<std::uint8_t> allocate_pixels(std::size_t /*bytes*/) const { return nullptr; }
};

/// Never `automatic`. That becomes `fastest` once scripts/check_gpu.sh has passed with it on real hardware.
constexpr KernelChoice resolve(KernelChoice kernels) {
  return kernels == KernelChoice::automatic ? KernelChoice::library : kernels;
}

constexpr bool is_16_bit(Precision precision) { return precision == Precision::fp16 || precision == Precision::half; }

struct CompileOptions {
  Precision precision = Precision::fp32;  ///< One that the device has; never `automatic`.
  int threads = 0;                        ///< 0 takes all that the process may use.
  std::string isa;                        ///< Empty takes the best.
  std::size_t workspace_bytes = std::size_t{64} << 20;
  LogSink log;
  KernelChoice kernels = KernelChoice::automatic;
  double tuning_ms = 10'000;  ///< Once CUDA has timed kernels for this long, it starts on no further layer.
  /// In Precision::half, take every 16-bit form that applies, faster or not, so that small graphs check them all.
  bool always_16_bit = false;
};

/// A device stalled or failed at run time. It is no fault of the input, so another device may take the work over.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// One piece of hardware, as one back end drives it.
class Device {
 public:
  virtual ~Device() = default;

  virtual DeviceInfo info() const = 0;
  /// What `half` means on this device: `fp16` on a GPU, `half` on the CPU, and `fp32` if it has nothing narrower.
  virtual Precision half_precision() const { return Precision::fp32; }
  bool has_fp16() const { return half_precision() == Precision::fp16; }
  /// Whether `automatic` precision should try FP16.
  virtual bool prefers_fp16() const { return false; }
  /// Changes with anything that could change a measurement: hardware, driver, libraries.
  virtual std::string cache_key() const { return info().name; }

  /// Takes any valid graph, but is fastest on one that has been through `optimize`.
  virtual std::shared_ptr<const Plan> compile(const Graph& graph, const CompileOptions& options) const = 0;
};

}  // namespace detector
