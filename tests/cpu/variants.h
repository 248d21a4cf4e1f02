// Every way in which the CPU back end can run a graph here.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/resources.h"
#include "runtime/backend.h"

namespace detector::cpu::test {

/// The CPU with given kernels and exactly that many threads, even if it has fewer cores.
class Variant : public Device {
 public:
  Variant(const Kernels& kernels, int threads, const Caches& caches = {})
      : kernels_(&kernels), resources_{threads, caches} {}

  DeviceInfo info() const override;
  std::shared_ptr<const Plan> compile(const Graph& graph, const CompileOptions& options) const override;

 private:
  const Kernels* kernels_;
  Resources resources_;
};

/// Those that the CPU can run, and the 16-lane ones compiled for any CPU.
std::vector<const Kernels*> tested_kernels();

/// The outputs for a seeded input. The executor first runs on NaN, so that whatever it wrongly reads shows.
std::vector<Tensor> run_seeded(const Device& device, const Graph& graph);

/// Expects each instruction set to agree with the reference on the optimised graph, and each number of threads to give
/// the same bits. Without outputs, the graph's last node is checked.
void expect_reference_results(Graph graph, const std::string& why, const Caches& caches = {});

/// The kernels in the profile of the optimised graph, after the input's, without the instruction set: "stem, gemm".
std::string kernels_chosen(Graph graph, const Resources& resources);

}  // namespace detector::cpu::test
