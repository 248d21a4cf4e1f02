#include "simulated/descriptors.h"

#include <algorithm>

#include "base/text.h"

namespace detector::simulated {
namespace {

struct TensorDescriptor {
  static constexpr const char* kKind = "tensor descriptor";
  Layout layout;
};

struct FilterDescriptor {
  static constexpr const char* kKind = "filter descriptor";
  Layout layout;
};

struct ConvolutionDescriptor {
  static constexpr const char* kKind = "convolution descriptor";
  ConvolutionShape shape;  ///< Its groups, padding, stride and dilation.
  bool flipped = false;
  cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

using Tensors = Registry<cudnnTensorDescriptor_t, TensorDescriptor>;
using Filters = Registry<cudnnFilterDescriptor_t, FilterDescriptor>;
using Convolutions = Registry<cudnnConvolutionDescriptor_t, ConvolutionDescriptor>;

void require_modelled(cudnnDataType_t type) {
  if (type != CUDNN_DATA_FLOAT && type != CUDNN_DATA_HALF) violate(20, cudaErrorNotSupported, "neither half nor float");
}

Layout checked_layout(cudnnTensorFormat_t format, cudnnDataType_t type, int n, int c, int h, int w) {
  require_modelled(type);
  if (format != CUDNN_TENSOR_NHWC && format != CUDNN_TENSOR_NCHW) {
    violate(21, cudaErrorNotSupported, "neither NHWC nor NCHW");
  }
  const std::string dimensions = concat(n, "x", c, "x", h, "x", w);
  if (std::min({n, c, h, w}) <= 0) violate(18, cudaErrorInvalidValue, dimensions + " is empty");
  if (1.0 * n * c * h * w >= 0x1p31) violate(18, cudaErrorNotSupported, dimensions + " is too large");
  return {type, format == CUDNN_TENSOR_NHWC, n, c, h, w};
}

ConvolutionShape shape_of(const Layout& x, const Layout& w, const ConvolutionDescriptor& convolution) {
  ConvolutionShape shape = convolution.shape;
  if (x.n == 0 || w.n == 0 || shape.stride[0] == 0) violate(18, cudaErrorInvalidValue, "a descriptor was never set");
  shape.batch = x.n;
  shape.channels = x.c;
  shape.height = x.h;
  shape.width = x.w;
  shape.filters = w.n;
  shape.size[0] = w.h;
  shape.size[1] = w.w;
  if (std::int64_t{w.c} * shape.groups != x.c) {
    violate(19, cudaErrorInvalidValue, concat(describe(shape), " has filters of ", w.c, " channels"));
  }
  for (const int axis : {0, 1}) {
    const std::int64_t padded = (axis == 0 ? x.h : x.w) + 2 * std::int64_t{shape.padding[axis]};
    const std::int64_t reach = std::int64_t{shape.size[axis] - 1} * shape.dilation[axis] + 1;
    if (reach > padded) violate(19, cudaErrorInvalidValue, describe(shape) + " has filters larger than its input");
    shape.output[axis] = static_cast<int>((padded - reach) / shape.stride[axis] + 1);
  }
  return shape;
}

cudnnStatus_t descriptor_call(const char* name, const std::function<void()>& body) {
  return cudnn_call(name, Needs::nothing, body);
}

}  // namespace

std::string describe(const ConvolutionShape& shape) {
  const auto pair = [](const int(&values)[2]) { return concat(values[0], ",", values[1]); };
  return concat(shape.batch, "x", shape.channels, "x", shape.height, "x", shape.width, " * ", shape.filters, "x",
                shape.size[0], "x", shape.size[1], " groups ", shape.groups, " padding ", pair(shape.padding),
                " stride ", pair(shape.stride), " dilation ", pair(shape.dilation));
}

Convolution combine(cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t convolution,
                    cudnnTensorDescriptor_t y) {
  const ConvolutionDescriptor& settings = Convolutions::at(convolution);
  Convolution c = {Tensors::at(x).layout, Filters::at(w).layout, Tensors::at(y).layout};
  c.shape = shape_of(c.x, c.w, settings);
  c.flipped = settings.flipped;
  c.half_sums = settings.compute_type == CUDNN_DATA_HALF;
  c.math = settings.math;
  if (c.w.n % c.shape.groups != 0) violate(19, cudaErrorInvalidValue, describe(c.shape) + " has uneven groups");
  if (c.y.n != c.x.n || c.y.c != c.w.n || c.y.h != c.shape.output[0] || c.y.w != c.shape.output[1]) {
    violate(19, cudaErrorInvalidValue,
            concat(describe(c.shape), " does not give ", c.y.n, "x", c.y.c, "x", c.y.h, "x", c.y.w));
  }
  if (c.w.type != c.x.type || c.y.type != c.x.type || (c.half_sums && !c.x.half())) {
    violate(20, cudaErrorInvalidValue, "the data types are mixed");
  }
  if (c.w.nhwc && !(c.x.nhwc && c.y.nhwc)) violate(21, cudaErrorNotSupported, "NHWC filters need NHWC tensors");
  return c;
}

cudnnStatus_t cudnn_call(const char* name, Needs needs, const std::function<void()>& body) {
  switch (guarded(name, needs, body)) {
    case cudaSuccess: return CUDNN_STATUS_SUCCESS;
    case cudaErrorMemoryAllocation: return CUDNN_STATUS_ALLOC_FAILED;
    case cudaErrorInvalidValue:
    case cudaErrorInvalidResourceHandle: return CUDNN_STATUS_BAD_PARAM;
    case cudaErrorNotSupported: return CUDNN_STATUS_NOT_SUPPORTED;
    case cudaErrorInsufficientDriver:
    case cudaErrorNoDevice: return CUDNN_STATUS_NOT_INITIALIZED;
    default: return CUDNN_STATUS_EXECUTION_FAILED;
  }
}

}  // namespace detector::simulated

using namespace detector::simulated;

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensorDesc) {
  return descriptor_call(__func__, [&] { *tensorDesc = Tensors::create({}); });
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensorDesc) {
  return descriptor_call(__func__, [&] { Tensors::destroy(tensorDesc); });
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensorDesc, cudnnTensorFormat_t format,
                                         cudnnDataType_t dataType, int n, int c, int h, int w) {
  return descriptor_call(__func__, [&] { Tensors::at(tensorDesc) = {checked_layout(format, dataType, n, c, h, w)}; });
}

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* filterDesc) {
  return descriptor_call(__func__, [&] { *filterDesc = Filters::create({}); });
}

cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filterDesc) {
  return descriptor_call(__func__, [&] { Filters::destroy(filterDesc); });
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filterDesc, cudnnDataType_t dataType,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
  return descriptor_call(__func__, [&] { Filters::at(filterDesc) = {checked_layout(format, dataType, k, c, h, w)}; });
}

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* convDesc) {
  return descriptor_call(__func__, [&] { *convDesc = Convolutions::create({}); });
}

cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convDesc) {
  return descriptor_call(__func__, [&] { Convolutions::destroy(convDesc); });
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convDesc, int pad_h, int pad_w, int u, int v,
                                              int dilation_h, int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t computeType) {
  return descriptor_call(__func__, [&] {
    ConvolutionDescriptor& convolution = Convolutions::at(convDesc);
    if (std::min(pad_h, pad_w) < 0 || std::min({u, v, dilation_h, dilation_w}) <= 0) {
      violate(18, cudaErrorInvalidValue, "negative padding, or a stride or dilation below 1");
    }
    require_modelled(computeType);
    convolution.shape = {0, 0, 0, 0, 0, convolution.shape.groups, {}, {pad_h, pad_w}, {u, v}, {dilation_h, dilation_w}};
    convolution.flipped = mode == CUDNN_CONVOLUTION;
    convolution.compute_type = computeType;
  });
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convDesc, int groupCount) {
  return descriptor_call(__func__, [&] {
    if (groupCount <= 0) violate(18, cudaErrorInvalidValue, "fewer groups than 1");
    Convolutions::at(convDesc).shape.groups = groupCount;
  });
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convDesc, cudnnMathType_t mathType) {
  return descriptor_call(__func__, [&] {
    if (static_cast<unsigned>(mathType) > CUDNN_FMA_MATH) violate(24, cudaErrorInvalidValue, "no such math type");
    Convolutions::at(convDesc).math = mathType;
  });
}

cudnnStatus_t cudnnGetConvolution2dForwardOutputDim(cudnnConvolutionDescriptor_t convDesc,
                                                    cudnnTensorDescriptor_t inputTensorDesc,
                                                    cudnnFilterDescriptor_t filterDesc, int* n, int* c, int* h,
                                                    int* w) {
  return descriptor_call(__func__, [&] {
    const ConvolutionShape shape =
        shape_of(Tensors::at(inputTensorDesc).layout, Filters::at(filterDesc).layout, Convolutions::at(convDesc));
    *n = shape.batch;
    *c = shape.filters;
    *h = shape.output[0];
    *w = shape.output[1];
  });
}
