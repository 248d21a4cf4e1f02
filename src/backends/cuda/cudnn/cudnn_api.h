// cuDNN's legacy convolution calls, which every version from 8 on has, loaded at run time.
#pragma once

#include <cudnn.h>

#include <memory>

#include "backends/cuda/convolver.h"
#include "backends/cuda/platform.h"

namespace detector::cuda {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name.
#define DETECTOR_CUDNN_FUNCTION(name) \
  decltype(&::cudnn##name) name =     \
      reinterpret_cast<decltype(&::cudnn##name)>(library_function(Library::cudnn, "cudnn" #name))

struct CudnnApi {
  DETECTOR_CUDNN_FUNCTION(GetVersion);
  DETECTOR_CUDNN_FUNCTION(GetErrorString);
  DETECTOR_CUDNN_FUNCTION(Create);
  DETECTOR_CUDNN_FUNCTION(Destroy);
  DETECTOR_CUDNN_FUNCTION(SetStream);
  DETECTOR_CUDNN_FUNCTION(CreateTensorDescriptor);
  DETECTOR_CUDNN_FUNCTION(DestroyTensorDescriptor);
  DETECTOR_CUDNN_FUNCTION(SetTensor4dDescriptor);
  DETECTOR_CUDNN_FUNCTION(CreateFilterDescriptor);
  DETECTOR_CUDNN_FUNCTION(DestroyFilterDescriptor);
  DETECTOR_CUDNN_FUNCTION(SetFilter4dDescriptor);
  DETECTOR_CUDNN_FUNCTION(CreateConvolutionDescriptor);
  DETECTOR_CUDNN_FUNCTION(DestroyConvolutionDescriptor);
  DETECTOR_CUDNN_FUNCTION(SetConvolution2dDescriptor);
  DETECTOR_CUDNN_FUNCTION(SetConvolutionGroupCount);
  DETECTOR_CUDNN_FUNCTION(SetConvolutionMathType);
  DETECTOR_CUDNN_FUNCTION(FindConvolutionForwardAlgorithmEx);
  DETECTOR_CUDNN_FUNCTION(GetConvolutionForwardWorkspaceSize);
  DETECTOR_CUDNN_FUNCTION(ConvolutionForward);

  /// `action` completes "cuDNN could not ...".
  void check(cudnnStatus_t status, const char* action) const;
};

#undef DETECTOR_CUDNN_FUNCTION

template <class Object>
using CudnnOwned = std::unique_ptr<Object, cudnnStatus_t (*)(Object*)>;

template <class Object>
CudnnOwned<Object> create(const CudnnApi& api, cudnnStatus_t (*make)(Object**), cudnnStatus_t (*destroy)(Object*),
                          const char* action) {
  Object* object = nullptr;
  api.check(make(&object), action);
  return {object, destroy};
}

/// NHWC throughout, with FP32 sums in either precision.
struct ConvDescriptors {
  ConvDescriptors(const CudnnApi& api, const ConvProblem& problem, cudnnMathType_t math);

  CudnnOwned<cudnnTensorStruct> input;
  CudnnOwned<cudnnTensorStruct> output;
  CudnnOwned<cudnnFilterStruct> filter;
  CudnnOwned<cudnnConvolutionStruct> convolution;
};

}  // namespace detector::cuda
