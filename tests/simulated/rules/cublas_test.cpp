// Rule 26, and the product behind both libraries.
#include <cublas_v2.h>

#include "base/random.h"
#include "simulated/rules/fixture.h"

namespace detector::simulated {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;

class CublasRule : public Rule {
 protected:
  cublasHandle_t open() const {
    cublasHandle_t handle = nullptr;
    EXPECT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
    cublasSetStream(handle, stream);
    return handle;
  }
};

TEST_F(CublasRule, 26_MatricesAreColumnMajor) {
  // Each side has a tail beyond a whole block of the product.
  constexpr std::size_t kM = 19, kN = 187, kK = 261, kLeading = 300;
  Random random(1);
  const std::vector<float> a = random.uniform(kLeading * kLeading, -1, 1);
  const std::vector<float> b = random.uniform(kLeading * kLeading, -1, 1);
  auto* const c = on_device<float>(kLeading * kN);
  for (const bool transposed : {false, true}) {
    const cublasOperation_t op = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    ASSERT_EQ(cublasGemmEx(open(), op, op, kM, kN, kK, &kOne, upload(a), CUDA_R_32F, kLeading, upload(b), CUDA_R_32F,
                           kLeading, &kZero, c, CUDA_R_32F, kLeading, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
              CUBLAS_STATUS_SUCCESS);
    const std::vector<float> result = download(c, kLeading * kN);
    const auto at = [&](std::size_t i, std::size_t j) { return transposed ? i * kLeading + j : j * kLeading + i; };
    for (std::size_t cell = 0; cell < kM * kN; ++cell) {
      double sum = 0;
      for (std::size_t k = 0; k < kK; ++k) sum += a[at(cell % kM, k)] * b[at(k, cell / kM)];
      ASSERT_NEAR(result[cell / kM * kLeading + cell % kM], sum, 1e-4);
    }
  }
}

TEST_F(CublasRule, 26_LeadingDimensionsTypesAndFactorsAreChecked) {
  const struct {
    const char* why;
    int leading;
    cudaDataType b_type;
    cublasComputeType_t compute;
    int rule;
  } cases[] = {{"nothing wrong", 8, CUDA_R_16F, CUBLAS_COMPUTE_32F, -1},
               {"columns overlap", 7, CUDA_R_16F, CUBLAS_COMPUTE_32F, 26},
               {"the last column is outside", 9, CUDA_R_16F, CUBLAS_COMPUTE_32F, 4},
               {"mixed inputs", 8, CUDA_R_32F, CUBLAS_COMPUTE_32F, 26},
               {"a float alpha read as half", 8, CUDA_R_16F, CUBLAS_COMPUTE_16F, 17}};
  for (const auto& c : cases) {
    const cublasStatus_t status =
        cublasGemmEx(open(), CUBLAS_OP_T, CUBLAS_OP_N, 8, 8, 8, &kOne, on_device(32), CUDA_R_16F, c.leading,
                     on_device(64), c.b_type, 8, &kZero, on_device(32), CUDA_R_16F, 8, c.compute, CUBLAS_GEMM_DEFAULT);
    EXPECT_EQ(status == CUBLAS_STATUS_SUCCESS, c.rule == -1) << c.why;
    EXPECT_EQ(broken(), c.rule) << c.why;
  }
}

TEST_F(CublasRule, 24_FloatsStayWholeUnlessTensorOpsAreAskedFor) {
  start({Machine::ampere});
  constexpr float kFine = 1 + 0x1p-12F;
  auto* const c = on_device<float>(1);
  for (const cublasGemmAlgo_t algorithm : {CUBLAS_GEMM_DEFAULT, CUBLAS_GEMM_DEFAULT_TENSOR_OP}) {
    cublasGemmEx(open(), CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &kOne, upload<float>({kFine}), CUDA_R_32F, 1,
                 upload<float>({1}), CUDA_R_32F, 1, &kZero, c, CUDA_R_32F, 1, CUBLAS_COMPUTE_32F, algorithm);
    EXPECT_EQ(download(c, 1).front(), algorithm == CUBLAS_GEMM_DEFAULT ? kFine : 1);
  }
}

}  // namespace
}  // namespace detector::simulated
