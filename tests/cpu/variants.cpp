#include "cpu/variants.h"

#include <gtest/gtest.h>

#include <limits>

#include "backends/cpu/plan.h"
#include "backends/reference/cases.h"
#include "backends/reference/reference_backend.h"
#include "base/text.h"
#include "passes/optimize.h"
#include "runtime/compare.h"

namespace detector::cpu {

extern const Kernels wide_kernels;
extern const PairKernels wide_pairs;

namespace test {
namespace {

/// A few layers in `half` are well inside the limit that FP16 on a GPU has.
constexpr double kHalfTolerance = 3e-3;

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

Variant::Variant(const Isa& isa, int threads, const Caches& caches, Precision precision)
    : isa_(isa), precision_(precision), resources_{threads, caches} {
  resources_.always_16_bit = true;
}

DeviceInfo Variant::info() const { return {"cpu", concat(isa_name(isa_), " on ", resources_.threads, " threads")}; }

std::shared_ptr<const Plan> Variant::compile(const Graph& graph, const CompileOptions& /*options*/) const {
  return make_plan(graph, isa_, precision_, resources_);
}

std::vector<Isa> tested_isas(Precision precision) {
  std::vector<Isa> isas = precision == Precision::half ? supported_isas() : ranked_isas();
  isas.push_back({&wide_kernels, &wide_pairs});
  return isas;
}

std::string isa_name(const Isa& isa) {
  return isa.pairs == nullptr ? isa.kernels->name : concat(isa.kernels->name, " with ", isa.pairs->name);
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
  for (const Precision precision : {Precision::fp32, Precision::half}) {
    const std::vector<Isa> isas = tested_isas(precision);
    for (const Isa& isa : isas) {
      const std::string where = concat(why, precision == Precision::half ? ", in half" : "", ", on ", isa_name(isa));
      const std::vector<Tensor> alone = run_seeded(Variant(isa, 1, caches, precision), graph);
      ASSERT_EQ(alone.size(), expected.size()) << where;
      for (std::size_t i = 0; i < expected.size(); ++i) {
        EXPECT_LT(relative_error(alone[i], expected[i]),
                  precision == Precision::half ? kHalfTolerance : reference::case_tolerance(precision))
            << where << ": output " << i;
      }
      // More threads than cores take turns slowly, so only the default kernels get them.
      for (const int threads : {2, 5}) {
        if (threads > 2 && &isa != isas.data()) continue;
        const std::vector<Tensor> together = run_seeded(Variant(isa, threads, caches, precision), graph);
        for (std::size_t i = 0; i < expected.size(); ++i) {
          EXPECT_TRUE(together[i].values == alone[i].values)
              << where << ": output " << i << " changes with " << threads << " threads";
        }
      }
    }
  }
}

std::vector<std::string> kernel_names(Graph graph, const Isa& isa, Precision precision, const Resources& resources) {
  if (graph.outputs.empty()) graph.outputs = {graph.last()};
  const std::vector<float> input = seeded_input(graph);
  const auto plan = make_plan(optimize(graph), isa, precision, resources);
  std::vector<std::string> names;
  for (const StepProfile& step : plan->open(1)->profile({1, nullptr, input.data()}, 1)) {
    if (step.operation != "input") names.push_back(step.kernel);
  }
  return names;
}

std::string kernels_chosen(const Graph& graph, const Resources& resources) {
  std::string names;
  for (const std::string& name : kernel_names(graph, isa_named(""), Precision::fp32, resources)) {
    names += (names.empty() ? "" : ", ") + name.substr(name.find(' ') + 1);
  }
  return names;
}

}  // namespace test
}  // namespace detector::cpu
