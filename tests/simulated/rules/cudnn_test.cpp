// Rules 16 to 25, and cuDNN's share of the earlier ones.
#include <cudnn.h>

#include <cmath>

#include "simulated/numbers.h"
#include "simulated/rules/fixture.h"

namespace detector::simulated {
namespace {

constexpr auto kPlain = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
constexpr auto kPrecomputed = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
constexpr auto kNhwc = CUDNN_TENSOR_NHWC;
constexpr int kInputs = 16;  ///< Two pixels of 8 channels, under 8 filters of 1x2.
constexpr std::size_t kWorkspace = 1024;

class CudnnRule : public Rule {
 protected:
  /// Each filter is `filter`. Both lists are padded with zeros.
  void prepare(cudnnDataType_t data, std::vector<float> input = {1}, std::vector<float> filter = {1}) {
    type = data;
    cudnnCreate(&handle);
    cudnnSetStream(handle, stream);
    cudnnCreateTensorDescriptor(&x_is);
    cudnnCreateTensorDescriptor(&y_is);
    cudnnCreateFilterDescriptor(&w_is);
    cudnnCreateConvolutionDescriptor(&how);
    cudnnSetTensor4dDescriptor(x_is, kNhwc, type, 1, 8, 1, 2);
    cudnnSetFilter4dDescriptor(w_is, type, kNhwc, 8, 8, 1, 2);
    cudnnSetTensor4dDescriptor(y_is, kNhwc, type, 1, 8, 1, 1);
    set_mode(CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
    input.resize(kInputs);
    filter.resize(kInputs);
    std::vector<float> filters;
    for (int i = 0; i < 8; ++i) filters.insert(filters.end(), filter.begin(), filter.end());
    x = store(input);
    w = store(filters);
    y = on_device<char>(64);
    workspace = upload(std::vector<char>(kWorkspace));
  }

  void set_mode(cudnnConvolutionMode_t mode, cudnnDataType_t compute) const {
    cudnnSetConvolution2dDescriptor(how, 0, 0, 1, 1, 1, 1, mode, compute);
  }

  char* store(const std::vector<float>& values) const {
    std::vector<char> bytes(values.size() * sizeof(float));
    Array(bytes.data(), type == CUDNN_DATA_HALF).store(0, 1, values.size(), values.data());
    return upload(bytes);
  }

  cudnnStatus_t forward(cudnnConvolutionFwdAlgo_t algorithm = kPrecomputed, std::size_t bytes = kWorkspace) const {
    return cudnnConvolutionForward(handle, &alpha, x_is, x, w_is, w, how, algorithm, workspace, bytes, &beta, y_is, y);
  }

  float output() const {
    float value = 0;
    Array(download(y, 4).data(), type == CUDNN_DATA_HALF).load(0, 1, 1, &value);
    return value;
  }

  float result(cudnnConvolutionFwdAlgo_t algorithm = kPrecomputed) const {
    EXPECT_EQ(forward(algorithm), CUDNN_STATUS_SUCCESS);
    return output();
  }

  Work last_work() const {
    forward();
    cudaStreamSynchronize(stream);
    return take_trace().back();
  }

  std::vector<cudnnConvolutionFwdAlgoPerf_t> find() const {
    std::vector<cudnnConvolutionFwdAlgoPerf_t> entries(32);
    int count = 0;
    cudnnFindConvolutionForwardAlgorithmEx(handle, x_is, x, w_is, w, how, y_is, y, 32, &count, entries.data(),
                                           workspace, kWorkspace);
    entries.resize(count);
    return entries;
  }

  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  cudnnHandle_t handle = nullptr;
  cudnnTensorDescriptor_t x_is = nullptr, y_is = nullptr;
  cudnnFilterDescriptor_t w_is = nullptr;
  cudnnConvolutionDescriptor_t how = nullptr;
  char *x = nullptr, *w = nullptr, *y = nullptr, *workspace = nullptr;
  float alpha = 1, beta = 0;
};

#define EXPECT_BREAKS(rule, call, status)   \
  EXPECT_EQ((call), CUDNN_STATUS_##status); \
  EXPECT_EQ(broken(), rule)

TEST_F(CudnnRule, 1_TheWorkspaceIsLeftStale) {
  prepare(CUDNN_DATA_FLOAT);
  forward();
  EXPECT_EQ(download(workspace, 1).front(), '\xFF');
}

TEST_F(CudnnRule, 3To5_OperandsAreAlignedDeviceMemory) {
  prepare(CUDNN_DATA_FLOAT);
  y += 8;
  EXPECT_BREAKS(5, forward(), BAD_PARAM);
  y += 40;
  EXPECT_BREAKS(4, forward(), BAD_PARAM);
  y = x;
  EXPECT_BREAKS(4, forward(), BAD_PARAM);
  alignas(16) char host[64] = {};
  x = host;
  EXPECT_BREAKS(3, forward(), BAD_PARAM);
}

TEST_F(CudnnRule, 9_WorkGoesToTheHandlesStreamWithItsFactorsCopied) {
  prepare(CUDNN_DATA_FLOAT, {3}, {2});
  cudnnSetStream(handle, nullptr);
  EXPECT_TRUE(std::isnan(result()));
  alpha = 0;
  cudaStreamSynchronize(nullptr);
  EXPECT_EQ(output(), 6);
}

TEST_F(CudnnRule, 14And16_OnlyWhatHasRunCanBeCaptured) {
  prepare(CUDNN_DATA_FLOAT);
  forward(kPrecomputed);
  begin_capture();
  EXPECT_EQ(forward(kPrecomputed), CUDNN_STATUS_SUCCESS);
  EXPECT_BREAKS(16, forward(kPlain), EXECUTION_FAILED);
  EXPECT_TRUE(find().empty());
  EXPECT_EQ(broken(), 14);
}

TEST_F(CudnnRule, 17_FactorsAreFloats) {
  prepare(CUDNN_DATA_HALF, {3}, {2});
  EXPECT_EQ(result(), 6) << "with beta 0, the stale output is not read";
  beta = 1;
  EXPECT_EQ(result(), 12);
  const std::uint16_t half_one[2] = {to_half(1)};
  EXPECT_BREAKS(17,
                cudnnConvolutionForward(handle, half_one, x_is, x, w_is, w, how, kPlain, nullptr, 0, &beta, y_is, y),
                BAD_PARAM);
}

TEST_F(CudnnRule, 18_DimensionsHaveLimits) {
  prepare(CUDNN_DATA_HALF);
  EXPECT_BREAKS(18, cudnnSetTensor4dDescriptor(x_is, kNhwc, type, 1, 0, 1, 1), BAD_PARAM);
  EXPECT_BREAKS(18, cudnnSetFilter4dDescriptor(w_is, type, kNhwc, 1, 1, -1, 1), BAD_PARAM);
  EXPECT_BREAKS(18, cudnnSetTensor4dDescriptor(x_is, kNhwc, type, 2, 1024, 1024, 1024), NOT_SUPPORTED);
  EXPECT_BREAKS(18, cudnnSetConvolution2dDescriptor(how, -1, 0, 1, 1, 1, 1, CUDNN_CONVOLUTION, type), BAD_PARAM);
  EXPECT_BREAKS(18, cudnnSetConvolution2dDescriptor(how, 0, 0, 1, 0, 1, 1, CUDNN_CONVOLUTION, type), BAD_PARAM);
}

TEST_F(CudnnRule, 19_ShapesFitEachOther) {
  prepare(CUDNN_DATA_HALF);
  cudnnSetTensor4dDescriptor(y_is, kNhwc, type, 1, 8, 1, 2);
  EXPECT_BREAKS(19, forward(), BAD_PARAM);
  cudnnSetTensor4dDescriptor(y_is, kNhwc, type, 1, 7, 1, 1);
  cudnnSetFilter4dDescriptor(w_is, type, kNhwc, 7, 4, 1, 2);
  EXPECT_BREAKS(19, forward(), BAD_PARAM) << "half the channels";
  cudnnSetConvolutionGroupCount(how, 2);
  EXPECT_BREAKS(19, forward(), BAD_PARAM) << "7 filters in 2 groups";
}

TEST_F(CudnnRule, 20_TypesComeInSets) {
  prepare(CUDNN_DATA_HALF, {2048, 1, 1}, {1, 1, 1});
  EXPECT_EQ(result(), 2050);
  set_mode(CUDNN_CROSS_CORRELATION, CUDNN_DATA_HALF);
  EXPECT_EQ(result(), 2048) << "each partial sum is rounded";
  cudnnSetTensor4dDescriptor(y_is, kNhwc, CUDNN_DATA_FLOAT, 1, 8, 1, 1);
  EXPECT_BREAKS(20, forward(), BAD_PARAM);
}

TEST_F(CudnnRule, 21_LayoutAlgorithmAndMode) {
  prepare(CUDNN_DATA_FLOAT, {1, 0, 0, 0, 0, 0, 0, 0, 10}, {2, 0, 0, 0, 0, 0, 0, 0, 3});
  EXPECT_EQ(result(), 32);
  set_mode(CUDNN_CONVOLUTION, CUDNN_DATA_FLOAT);
  EXPECT_EQ(result(), 23);
  EXPECT_BREAKS(21, forward(CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD), NOT_SUPPORTED);
  cudnnSetTensor4dDescriptor(x_is, CUDNN_TENSOR_NCHW, type, 1, 8, 1, 2);
  EXPECT_BREAKS(21, forward(), NOT_SUPPORTED);
}

TEST_F(CudnnRule, 22_TheWorkspaceDependsOnAlgorithmAndMath) {
  prepare(CUDNN_DATA_HALF);
  std::size_t bytes = 0;
  cudnnGetConvolutionForwardWorkspaceSize(handle, x_is, w_is, how, y_is, kPrecomputed, &bytes);
  EXPECT_EQ(forward(kPrecomputed, bytes), CUDNN_STATUS_SUCCESS);
  cudnnSetConvolutionMathType(how, CUDNN_TENSOR_OP_MATH);
  EXPECT_BREAKS(22, forward(kPrecomputed, bytes), BAD_PARAM);
  workspace = nullptr;
  EXPECT_BREAKS(22, forward(), BAD_PARAM);
  EXPECT_EQ(forward(kPlain, 0), CUDNN_STATUS_SUCCESS);
}

TEST_F(CudnnRule, 23_FindRepeatsFailsAndOverwrites) {
  prepare(CUDNN_DATA_HALF);
  cudnnSetConvolutionMathType(how, CUDNN_TENSOR_OP_MATH);
  EXPECT_EQ(result(), 1);
  const auto entries = find();
  EXPECT_TRUE(std::isnan(output()));
  ASSERT_EQ(entries.size(), 9U);
  EXPECT_EQ(entries[0].algo, entries[1].algo);
  EXPECT_EQ(entries[0].mathType, CUDNN_TENSOR_OP_MATH);
  EXPECT_EQ(entries[1].mathType, CUDNN_DEFAULT_MATH);
  EXPECT_LT(entries[0].time, entries[1].time);
  EXPECT_NE(entries.back().status, CUDNN_STATUS_SUCCESS);

  Scenario scenario;
  scenario.find_fails = true;
  change(scenario);
  EXPECT_NE(find().at(0).status, CUDNN_STATUS_SUCCESS);
}

TEST_F(CudnnRule, 24_TensorCoresNeedTheirMathTypeAndVolta) {
  for (const Machine machine : {Machine::xavier, Machine::pascal}) {
    start({machine});
    prepare(CUDNN_DATA_HALF);
    EXPECT_FALSE(last_work().tensor_cores);
    cudnnSetConvolutionMathType(how, CUDNN_TENSOR_OP_MATH);
    EXPECT_EQ(last_work().tensor_cores, machine == Machine::xavier);
  }
}

TEST_F(CudnnRule, 24_AmpereRoundsFloatsUnlessToldNotTo) {
  constexpr float kFine = 1 + 0x1p-12F;
  prepare(CUDNN_DATA_FLOAT, {kFine});
  EXPECT_EQ(result(), kFine);
  start({Machine::ampere});
  prepare(CUDNN_DATA_FLOAT, {kFine});
  EXPECT_EQ(result(), 1);
  cudnnSetConvolutionMathType(how, CUDNN_FMA_MATH);
  EXPECT_EQ(result(), kFine);
  EXPECT_EQ(find().at(0).mathType, CUDNN_DEFAULT_MATH) << "the fastest entry would bring TF32 back";
}

TEST_F(CudnnRule, 25_StoresRoundAndSumsHaveNoFixedOrder) {
  const struct {
    const char* why;
    float a, b, sum;
  } cases[] = {{"a tie goes down to even", 2048, 1, 2048},
               {"a tie goes up to even", 2050, 1, 2052},
               {"just below overflow", 65504, 15, 65504},
               {"overflow", 65504, 16, INFINITY}};
  for (const auto& c : cases) {
    prepare(CUDNN_DATA_HALF, {c.a, c.b}, {1, 1});
    EXPECT_EQ(result(), c.sum) << c.why;
    EXPECT_EQ(from_half(to_half(c.a + c.b)), c.sum) << c.why;
  }
  prepare(CUDNN_DATA_FLOAT, {0x1p24F, 1, 1}, {1, 1, 1});
  EXPECT_NE(result(kPlain), result(kPrecomputed));
}

TEST(Numbers, EveryHalfSurvivesTheRoundTrip) {
  std::vector<std::uint16_t> halves;
  for (unsigned bits = 0; bits <= 0x7C00; ++bits)
    halves.insert(halves.end(), {uint16_t(bits), uint16_t(bits | 0x8000)});
  std::vector<float> floats(halves.size());
  Array(halves.data(), true).load(0, 1, halves.size(), floats.data());
  for (std::size_t i = 0; i < halves.size(); ++i) {
    ASSERT_EQ(from_half(halves[i]), floats[i]);
    ASSERT_EQ(to_half(floats[i]), halves[i]);
  }
}

}  // namespace
}  // namespace detector::simulated
