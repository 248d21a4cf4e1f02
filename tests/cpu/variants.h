// Every way in which the CPU back end can run a graph here.
#pragma once

#include <string>
#include <vector>

#include "backends/cpu/isa.h"
#include "backends/cpu/resources.h"
#include "runtime/backend.h"

namespace detector::cpu::test {

/// The CPU with given kernels and exactly that many threads, even if it has fewer cores. In `half` it takes every
/// 16-bit form that applies.
class Variant : public Device {
 public:
  Variant(const Isa& isa, int threads, const Caches& caches = {}, Precision precision = Precision::fp32);

  DeviceInfo info() const override;
  std::shared_ptr<const Plan> compile(const Graph& graph, const CompileOptions& options) const override;

 private:
  Isa isa_;
  Precision precision_;
  Resources resources_;
};

/// Those that the CPU can run, and the 16-lane ones compiled for any CPU. In `half` each table of pairs counts.
std::vector<Isa> tested_isas(Precision precision = Precision::fp32);

/// "avx512", or with its pairs "avx512 with avx512-vnni".
std::string isa_name(const Isa& isa);

/// The outputs for a seeded input. The executor first runs on NaN, so that whatever it wrongly reads shows.
std::vector<Tensor> run_seeded(const Device& device, const Graph& graph);

/// In FP32 and in `half`, expects each instruction set to agree with the reference on the optimised graph, and each
/// number of threads to give the same bits. Without outputs, the graph's last node is checked.
void expect_reference_results(Graph graph, const std::string& why, const Caches& caches = {});

/// The whole kernel names in the profile of the optimised graph, after the input's.
std::vector<std::string> kernel_names(Graph graph, const Isa& isa, Precision precision, const Resources& resources);

/// The same in FP32, without the instruction set: "stem, gemm".
std::string kernels_chosen(const Graph& graph, const Resources& resources);

}  // namespace detector::cpu::test
