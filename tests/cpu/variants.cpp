#include "cpu/variants.h"

#include <gtest/gtest.h>

#include <limits>

#include "backends/cpu/isa.h"
#include "backends/cpu/plan.h"
#include "backends/reference/cases.h"
#include "backends/reference/reference_backend.h"
#include "base/text.h"
#include "passes/optimize.h"
#include "runtime/compare.h"

namespace detector::cpu {

extern const Kernels wide_kernels;

namespace test {
namespace {

std::vector<Tensor> run(Executor& executor, const std::vector<float>& input) {
  Request request;
  request.count = 1;
  request.tensors = input.data();
  Response response;
  executor.submit(request);
  executor.wait(response);
  return response.tensors.at(0);
}

std::vector<float> seeded_input(const Graph& graph) { return Random(1).uniform(graph.input_shape().size(), -1, 1); }

}  // namespace

DeviceInfo Variant::info() const { return {"cpu", concat(kernels_->name, " on ", resources_.threads, " threads")}; }

std::shared_ptr<const Plan> Variant::compile(const Graph& graph, const CompileOptions& /*options*/) const {
  return make_plan(graph, *kernels_, resources_);
}

std::vector<const Kernels*> tested_kernels() {
  std::vector<const Kernels*> kernels = usable_kernels();
  kernels.push_back(&wide_kernels);
  return kernels;
}

std::vector<Tensor> run_seeded(const Device& device, const Graph& graph) {
  const auto plan = device.compile(graph, {});
  const auto executor = plan->open(1);
  run(*executor, std::vector<float>(graph.input_shape().size(), std::numeric_limits<float>::quiet_NaN()));
  return run(*executor, seeded_input(graph));
}

void expect_reference_results(Graph graph, const std::string& why, const Caches& caches) {
  if (graph.outputs.empty()) graph.outputs = {graph.last()};
  const auto reference_plan = reference::open_device()->compile(graph, {});
  const std::vector<Tensor> expected = run(*reference_plan->open(1), seeded_input(graph));
  graph = optimize(graph);
  for (const Kernels* kernels : tested_kernels()) {
    const std::vector<Tensor> alone = run_seeded(Variant(*kernels, 1, caches), graph);
    ASSERT_EQ(alone.size(), expected.size()) << why;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_LT(relative_error(alone[i], expected[i]), reference::case_tolerance(Precision::fp32))
          << why << ": output " << i << " on " << kernels->name;
    }
    // More threads than cores take turns slowly, so only the default kernels get them.
    for (const int threads : {2, 5}) {
      if (threads > 2 && kernels != tested_kernels().front()) continue;
      const std::vector<Tensor> together = run_seeded(Variant(*kernels, threads, caches), graph);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        EXPECT_TRUE(together[i].values == alone[i].values)
            << why << ": output " << i << " on " << kernels->name << " changes with " << threads << " threads";
      }
    }
  }
}

std::string kernels_chosen(Graph graph, const Resources& resources) {
  if (graph.outputs.empty()) graph.outputs = {graph.last()};
  const std::vector<float> input = seeded_input(graph);
  Request request;
  request.count = 1;
  request.tensors = input.data();
  const auto plan = make_plan(optimize(graph), kernels_named(""), resources);
  std::string names;
  for (const StepProfile& step : plan->open(1)->profile(request, 1)) {
    if (step.operation != "input") names += (names.empty() ? "" : ", ") + step.kernel.substr(step.kernel.find(' ') + 1);
  }
  return names;
}

}  // namespace test
}  // namespace detector::cpu
