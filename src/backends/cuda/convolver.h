// The sums of a convolution, by cuDNN or cuBLAS.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "backends/cuda/gpu.h"
#include "backends/cuda/runtime.h"
#include "detector/types.h"
#include "graph/window.h"

namespace detector::cuda {

/// A convolution as a library sees it: packed NHWC tensors and KRSC filters, with whole packs of channels in each
/// group.
struct ConvProblem {
  Precision precision = Precision::fp32;
  int batch = 1;
  Shape input;
  Shape output;
  int groups = 1;
  Window window;

  std::size_t value_bytes() const { return precision == Precision::fp16 ? 2 : 4; }
  /// The length of each sum.
  std::size_t depth() const { return static_cast<std::size_t>(input.c / groups) * window.taps(); }
  std::size_t weight_count() const { return depth() * output.c; }
  std::string key() const;
};

/// How to compute one. The parts belong together: the workspace depends on both the algorithm and the math type.
struct ConvChoice {
  int algorithm = 0;
  int math = 0;
  std::size_t workspace_bytes = 0;
  double ms = 0;  ///< 0 if it was not measured.
  bool tensor_cores = false;
  std::string name;
};

struct ConvOperands {
  const void* input = nullptr;
  const void* weights = nullptr;
  void* output = nullptr;
  void* workspace = nullptr;
};

/// Holds a library handle, so it serves one stream.
class Convolver {
 public:
  virtual ~Convolver() = default;

  virtual ConvChoice choose(const ConvProblem& problem, std::size_t workspace_limit) = 0;
  /// Frees the memory that `choose` measured on.
  virtual void end_tuning() {}
  /// The function queues the convolution, and is valid as long as the convolver.
  virtual std::function<void()> bind(const ConvProblem& problem, const ConvChoice& choice,
                                     const ConvOperands& operands) = 0;
};

/// Returns its name and version.
std::string load_convolution_library(const Gpu& gpu);
std::unique_ptr<Convolver> make_convolver(const Gpu& gpu, const Stream& stream, const LogSink& log);

std::string load_cudnn(const Gpu& gpu);
std::string load_cublas();
std::unique_ptr<Convolver> make_cudnn_convolver(const Gpu& gpu, const Stream& stream, const LogSink& log);
std::unique_ptr<Convolver> make_cublas_convolver(const Gpu& gpu, const Stream& stream);

}  // namespace detector::cuda
