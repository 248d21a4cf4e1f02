#include "deviceless/descriptor_rules.h"

#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "backends/cuda/platform.h"
#include "base/random.h"
#include "base/text.h"
#include "simulated/simulator.h"

namespace detector::deviceless {
namespace {

struct Problem {
  simulated::ConvolutionShape shape;
  int filter_channels;
};

/// The output's dimensions, or the first call that refused and the class of its status.
std::string answer(const Cudnn& cudnn, const Problem& problem) {
  const simulated::ConvolutionShape& s = problem.shape;
  cudnnTensorDescriptor_t x = nullptr;
  cudnnFilterDescriptor_t w = nullptr;
  cudnnConvolutionDescriptor_t how = nullptr;
  DETECTOR_CUDNN(cudnn, cudnnCreateTensorDescriptor)(&x);
  DETECTOR_CUDNN(cudnn, cudnnCreateFilterDescriptor)(&w);
  DETECTOR_CUDNN(cudnn, cudnnCreateConvolutionDescriptor)(&how);
  std::string text;
  const auto accepts = [&](const char* what, cudnnStatus_t status) {
    if (status != CUDNN_STATUS_SUCCESS) text = concat(what, " refused with ", CUDNN_STATUS_CATEGORY(status));
    return status == CUDNN_STATUS_SUCCESS;
  };
  int y[4] = {};
  if (accepts("tensor", DETECTOR_CUDNN(cudnn, cudnnSetTensor4dDescriptor)(x, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF,
                                                                          s.batch, s.channels, s.height, s.width)) &&
      accepts("filter",
              DETECTOR_CUDNN(cudnn, cudnnSetFilter4dDescriptor)(w, CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC, s.filters,
                                                                problem.filter_channels, s.size[0], s.size[1])) &&
      accepts("convolution", DETECTOR_CUDNN(cudnn, cudnnSetConvolution2dDescriptor)(
                                 how, s.padding[0], s.padding[1], s.stride[0], s.stride[1], s.dilation[0],
                                 s.dilation[1], CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT)) &&
      accepts("groups", DETECTOR_CUDNN(cudnn, cudnnSetConvolutionGroupCount)(how, s.groups)) &&
      accepts("output",
              DETECTOR_CUDNN(cudnn, cudnnGetConvolution2dForwardOutputDim)(how, x, w, y, y + 1, y + 2, y + 3))) {
    text = concat(y[0], "x", y[1], "x", y[2], "x", y[3]);
  }
  DETECTOR_CUDNN(cudnn, cudnnDestroyTensorDescriptor)(x);
  DETECTOR_CUDNN(cudnn, cudnnDestroyFilterDescriptor)(w);
  DETECTOR_CUDNN(cudnn, cudnnDestroyConvolutionDescriptor)(how);
  return text;
}

Problem valid_problem(Random& random) {
  const int groups = random.integer(1, 3);
  const int channels = random.integer(1, 9);
  const auto up_to = [&](int most) { return random.integer(1, most); };
  return {{up_to(4),
           groups * channels,
           12 + up_to(20),
           12 + up_to(20),
           groups * up_to(9),
           groups,
           {up_to(5), up_to(5)},
           {up_to(4) - 1, up_to(4) - 1},
           {up_to(3), up_to(3)},
           {up_to(3), up_to(3)}},
          channels};
}

/// Valid ones, and for each of them copies with one thing wrong.
std::vector<Problem> problems() {
  std::vector<Problem> all;
  Random random(1);
  for (int round = 0; round < 50; ++round) {
    const Problem valid = valid_problem(random);
    Problem p = valid;
    simulated::ConvolutionShape& s = p.shape;
    const auto keep = [&] { all.push_back(std::exchange(p, valid)); };
    keep();
    for (int* const field :
         {&s.batch, &s.channels, &s.height, &s.width, &s.filters, &s.groups, &p.filter_channels, s.size, s.size + 1,
          s.padding, s.padding + 1, s.stride, s.stride + 1, s.dilation, s.dilation + 1}) {
      for (const int value : {0, -1}) {
        *field = value;
        keep();
      }
    }
    ++p.filter_channels;
    keep();
    // Either side of 2^31 elements. The batch is what grows, since a larger image overflows inside cuDNN itself.
    for (const int beyond : {0, 1}) {
      s.batch = 0x7FFFFFFF / (s.channels * s.height * s.width) + beyond;
      keep();
    }
  }
  return all;
}

}  // namespace

bool descriptor_rules_agree(const Cudnn& real) {
  const Cudnn the_double = [](const char* name) { return cuda::library_function(cuda::Library::cudnn, name); };
  int agreed = 0;
  int refused = 0;
  const std::vector<Problem> all = problems();
  for (const Problem& problem : all) {
    const std::string expected = answer(real, problem);
    const std::string actual = answer(the_double, problem);
    refused += simulated::take_violations().empty() ? 0 : 1;
    agreed += actual == expected ? 1 : 0;
    if (actual == expected) continue;
    std::cout << "FAIL  " << describe(problem.shape) << " with filters of " << problem.filter_channels
              << " channels: cuDNN says " << expected << ", the double " << actual << "\n";
  }
  std::cout << "descriptors: the double agrees on " << agreed << " of " << all.size() << ", " << refused
            << " of them refusals\n";
  return agreed == static_cast<int>(all.size());
}

}  // namespace detector::deviceless
