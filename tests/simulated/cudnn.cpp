// cuDNN's handle, its choice of algorithm and the convolution itself.
#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "simulated/descriptors.h"
#include "simulated/devices.h"
#include "simulated/library.h"
#include "simulated/memory.h"
#include "simulated/streams.h"

namespace detector::simulated {
namespace {

using Algorithm = cudnnConvolutionFwdAlgo_t;
using Entry = cudnnConvolutionFwdAlgoPerf_t;

constexpr Algorithm kPlain = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
constexpr Algorithm kPrecomputed = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
constexpr std::size_t kOperandAlignment = 16;

struct Cudnn {
  static constexpr const char* kKind = "cuDNN handle";
  LibraryHandle library;
};

using Handles = Registry<cudnnHandle_t, Cudnn>;

bool is_supported(Algorithm algorithm) { return algorithm == kPlain || algorithm == kPrecomputed; }

bool is_tensor_op(cudnnMathType_t math) {
  return math == CUDNN_TENSOR_OP_MATH || math == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION;
}

/// How the current device would run it.
Work work_of(const Convolution& c, Algorithm algorithm) {
  const Gpu& gpu = current_gpu();
  Work work = {Work::Kind::convolution, "cudnnConvolutionForward"};
  work.shape = c.shape;
  work.half = c.x.half();
  work.half_sums = c.half_sums;
  work.nhwc = c.x.nhwc && c.w.nhwc && c.y.nhwc;
  work.tensor_op_math = is_tensor_op(c.math);
  const bool whole_vectors = c.w.c % 8 == 0 && c.w.n / c.shape.groups % 8 == 0;
  const bool has_engine = algorithm == kPrecomputed && (c.shape.groups == 1 || state().scenario.grouped_tensor_cores);
  work.tensor_cores = work.half && work.tensor_op_math && gpu.has_tensor_cores() && whole_vectors && has_engine;
  const bool converts = gpu.has_tensor_cores() && c.math == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION;
  work.tf32 = !work.half && (converts || (gpu.has_tf32() && c.math != CUDNN_FMA_MATH));
  if (algorithm == kPrecomputed) {
    const std::size_t offsets = c.y.elements() / c.y.c * sizeof(int);
    work.workspace_bytes = work.tensor_cores || work.tf32 ? offsets + c.w.bytes() : offsets;
  }
  return work;
}

double time_of(const Work& work, const Convolution& c, Algorithm algorithm) {
  const double flop = 2.0 * static_cast<double>(c.y.elements()) * c.w.c * c.w.h * c.w.w;
  return product_ms(work, flop) * (algorithm == kPlain ? 1.5 : 1);
}

/// The input that one output pixel sees, in the order R, S, C.
void load_patch(const Convolution& c, const Array& x, int group, std::size_t pixel, float* to) {
  const ConvolutionShape& s = c.shape;
  const int left = static_cast<int>(pixel % c.y.w) * s.stride[1] - s.padding[1];
  const int top = static_cast<int>(pixel / c.y.w % c.y.h) * s.stride[0] - s.padding[0];
  const std::size_t image = pixel / c.y.w / c.y.h;
  for (int i = 0; i < c.w.h; ++i) {
    for (int j = 0; j < c.w.w; ++j, to += c.w.c) {
      const int row = top + (c.flipped ? c.w.h - 1 - i : i) * s.dilation[0];
      const int column = left + (c.flipped ? c.w.w - 1 - j : j) * s.dilation[1];
      if (row < 0 || row >= c.x.h || column < 0 || column >= c.x.w) {
        std::fill_n(to, c.w.c, 0.0F);
      } else {
        x.load(c.x.at(image, std::size_t{1} * group * c.w.c, row, column), c.x.channel_step(), c.w.c, to);
      }
    }
  }
}

void load_filter(const Layout& layout, const Array& w, std::size_t filter, float* to) {
  for (int i = 0; i < layout.h; ++i) {
    for (int j = 0; j < layout.w; ++j, to += layout.c) {
      w.load(layout.at(filter, 0, i, j), layout.channel_step(), layout.c, to);
    }
  }
}

void convolve(const Convolution& c, const Array& x, const Array& w, Product product) {
  product.rows = c.y.elements() / c.y.c;
  product.columns = c.y.c / c.shape.groups;
  product.depth = c.w.elements() / c.w.n;
  product.result_step = c.y.channel_step();
  for (int group = 0; group < c.shape.groups; ++group) {
    const std::size_t first = group * product.columns;
    product.load_row = [&](std::size_t pixel, float* to) { load_patch(c, x, group, pixel, to); };
    product.load_column = [&](std::size_t filter, float* to) { load_filter(c.w, w, first + filter, to); };
    product.result_start = [&](std::size_t pixel) {
      return c.y.at(pixel / c.y.w / c.y.h, first, pixel / c.y.w % c.y.h, pixel % c.y.w);
    };
    multiply(product);
  }
}

struct Buffers {
  const void* x;
  const void* w;
  void* y;
  void* workspace;
  std::size_t workspace_bytes;
};

Operation operation_on(const Convolution& c, const Work& work, const Buffers& buffers) {
  if (buffers.workspace == nullptr && buffers.workspace_bytes != 0) {
    violate(22, cudaErrorInvalidValue, "the workspace has a size, but is null");
  }
  Operation operation = {work};
  add_operands(operation,
               {{"x", buffers.x, c.x.bytes()},
                {"w", buffers.w, c.w.bytes()},
                {"y", buffers.y, c.y.bytes()},
                {"the workspace", buffers.workspace, buffers.workspace_bytes}},
               2, kOperandAlignment);
  return operation;
}

void soil(void* begin, std::size_t bytes) {
  if (bytes != 0) std::memset(begin, kStaleByte, bytes);
}

void forward(LibraryHandle& handle, const Convolution& c, Algorithm algorithm, const Buffers& buffers,
             const void* alpha, const void* beta) {
  if (!is_supported(algorithm)) violate(21, cudaErrorNotSupported, "only the implicit GEMM algorithms are available");
  const Work work = work_of(c, algorithm);
  if (buffers.workspace_bytes < work.workspace_bytes) {
    violate(22, cudaErrorInvalidValue,
            concat("the workspace has ", buffers.workspace_bytes, " bytes and needs ", work.workspace_bytes));
  }
  Operation operation = operation_on(c, work, buffers);
  Product product = product_for(work, alpha, beta, false);
  product.result = Array(buffers.y, work.half);
  product.backwards = algorithm == kPlain;
  operation.ms = time_of(work, c, algorithm);
  operation.run = [c, buffers, product, used = work.workspace_bytes] {
    convolve(c, Array(buffers.x, c.x.half()), Array(buffers.w, c.x.half()), product);
    soil(buffers.workspace, used);
  };
  handle.submit(concat(describe(c.shape), " type ", c.x.type, " algorithm ", algorithm, " math ", c.math),
                std::move(operation));
}

Entry try_algorithm(const Convolution& c, Algorithm algorithm, std::size_t workspace_bytes) {
  Entry entry = {algorithm, CUDNN_STATUS_NOT_SUPPORTED, -1, 0, CUDNN_DETERMINISTIC, c.math};
  if (!is_supported(algorithm) || state().scenario.find_fails) return entry;
  const Work work = work_of(c, algorithm);
  entry.memory = work.workspace_bytes;
  entry.status = entry.memory <= workspace_bytes ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_ALLOC_FAILED;
  if (entry.status == CUDNN_STATUS_SUCCESS) entry.time = static_cast<float>(time_of(work, c, algorithm));
  return entry;
}

/// As cuDNN documents it: the descriptor's math type is tried where it can apply, and the default one always.
std::vector<Entry> rank_algorithms(const Convolution& asked, std::size_t workspace_bytes) {
  Convolution by_default = asked;
  by_default.math = CUDNN_DEFAULT_MATH;
  std::vector<Entry> entries;
  for (int number = 0; number < CUDNN_CONVOLUTION_FWD_ALGO_COUNT; ++number) {
    const auto algorithm = static_cast<Algorithm>(number);
    const Work work = work_of(asked, algorithm);
    if (is_supported(algorithm) &&
        (asked.math == CUDNN_FMA_MATH || (work.tensor_op_math && (work.tensor_cores || work.tf32)))) {
      entries.push_back(try_algorithm(asked, algorithm, workspace_bytes));
    }
    entries.push_back(try_algorithm(by_default, algorithm, workspace_bytes));
  }
  std::stable_sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return a.status == CUDNN_STATUS_SUCCESS && (b.status != CUDNN_STATUS_SUCCESS || a.time < b.time);
  });
  return entries;
}

/// Times come from the model, so nothing is computed; the buffers are left as a real search may leave them.
std::vector<Entry> search(const LibraryHandle& handle, const Convolution& c, const Buffers& buffers) {
  require_current(handle.device, "the handle");
  synchronize(handle.stream);
  ++state().counters.searches;
  std::vector<Entry> entries = rank_algorithms(c, buffers.workspace_bytes);
  Operation operation = operation_on(c, {Work::Kind::fill, "cudnnFindConvolutionForwardAlgorithmEx"}, buffers);
  operation.run = [&] {
    soil(buffers.y, c.y.bytes());
    for (const Entry& entry : entries) soil(buffers.workspace, std::min(entry.memory, buffers.workspace_bytes));
  };
  enqueue(handle.stream, std::move(operation));
  synchronize(handle.stream);
  return entries;
}

}  // namespace
}  // namespace detector::simulated

using namespace detector::simulated;

size_t cudnnGetVersion() {
  const std::lock_guard<std::mutex> hold(state().lock);
  return state().scenario.cudnn_version;
}

const char* cudnnGetErrorString(cudnnStatus_t status) {
  switch (status) {
    case CUDNN_STATUS_SUCCESS: return "CUDNN_STATUS_SUCCESS";
    case CUDNN_STATUS_NOT_INITIALIZED: return "CUDNN_STATUS_NOT_INITIALIZED";
    case CUDNN_STATUS_ALLOC_FAILED: return "CUDNN_STATUS_ALLOC_FAILED";
    case CUDNN_STATUS_BAD_PARAM: return "CUDNN_STATUS_BAD_PARAM";
    case CUDNN_STATUS_NOT_SUPPORTED: return "CUDNN_STATUS_NOT_SUPPORTED";
    default: return "CUDNN_STATUS_EXECUTION_FAILED";
  }
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return cudnn_call(__func__, Needs::healthy_device, [&] { *handle = Handles::create({LibraryHandle::open()}); });
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  return cudnn_call(__func__, Needs::device, [&] {
    forbid_during_any_capture();
    Handles::destroy(handle);
  });
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  return cudnn_call(__func__, Needs::healthy_device, [&] { Handles::at(handle).library.set_stream(streamId); });
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                      cudnnFilterDescriptor_t wDesc,
                                                      cudnnConvolutionDescriptor_t convDesc,
                                                      cudnnTensorDescriptor_t yDesc, Algorithm algo,
                                                      size_t* sizeInBytes) {
  return cudnn_call(__func__, Needs::healthy_device, [&] {
    require_current(Handles::at(handle).library.device, "the handle");
    const Convolution convolution = combine(xDesc, wDesc, convDesc, yDesc);
    if (!is_supported(algo)) throw Failure{cudaErrorNotSupported};  // Asking is how a caller finds out.
    *sizeInBytes = work_of(convolution, algo).workspace_bytes;
  });
}

cudnnStatus_t cudnnFindConvolutionForwardAlgorithmEx(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, const void* x,
                                                     cudnnFilterDescriptor_t wDesc, const void* w,
                                                     cudnnConvolutionDescriptor_t convDesc,
                                                     cudnnTensorDescriptor_t yDesc, void* y, int requestedAlgoCount,
                                                     int* returnedAlgoCount, Entry* perfResults, void* workSpace,
                                                     size_t workSpaceSizeInBytes) {
  return cudnn_call(__func__, Needs::healthy_device, [&] {
    if (requestedAlgoCount < 1) violate(23, cudaErrorInvalidValue, "no entries are asked for");
    const std::vector<Entry> entries = search(Handles::at(handle).library, combine(xDesc, wDesc, convDesc, yDesc),
                                              {x, w, y, workSpace, workSpaceSizeInBytes});
    *returnedAlgoCount = std::min(requestedAlgoCount, static_cast<int>(entries.size()));
    std::copy_n(entries.begin(), *returnedAlgoCount, perfResults);
  });
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t xDesc,
                                      const void* x, cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc, Algorithm algo, void* workSpace,
                                      size_t workSpaceSizeInBytes, const void* beta, cudnnTensorDescriptor_t yDesc,
                                      void* y) {
  return cudnn_call(__func__, Needs::healthy_device, [&] {
    forward(Handles::at(handle).library, combine(xDesc, wDesc, convDesc, yDesc), algo,
            {x, w, y, workSpace, workSpaceSizeInBytes}, alpha, beta);
  });
}
