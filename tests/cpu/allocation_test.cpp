// A steady stream of frames allocates nothing. Sanitizers bring their own operator new, so this is left out under them.
#ifndef DETECTOR_SANITIZED

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "backends/cpu/isa.h"
#include "backends/reference/cases.h"
#include "cpu/variants.h"
#include "passes/optimize.h"

namespace {
std::atomic<int> allocations{0};
}  // namespace

void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes + 1)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace detector::cpu::test {
namespace {

int allocations_in_second_run(const Graph& graph, const Request& request) {
  const auto plan = Variant(isa_named(""), 2).compile(optimize(graph), {});
  const auto executor = plan->open(1);
  Response response;
  for (int run = 0; run < 2; ++run) {
    EXPECT_TRUE(run > 0 || allocations > 0) << "the counter does not count";
    allocations = 0;
    executor->submit(request);
    executor->wait(response);
  }
  return allocations;
}

TEST(CpuAllocation, NoOpAllocatesInAFrame) {
  for (const reference::Case& c : reference::op_cases()) {
    const std::vector<float> input(c.graph.input_shape().size(), 0.5F);
    EXPECT_EQ(allocations_in_second_run(c.graph, {1, nullptr, input.data()}), 0) << c.name;
  }
}

TEST(CpuAllocation, NorDoResizingAndDecoding) {
  HeadFormula formula;
  formula.classes = 2;
  const std::vector<std::uint8_t> pixels(std::size_t{20} * 10 * 3, 99);
  const ImageView picture{pixels.data(), 20, 10};
  EXPECT_EQ(
      allocations_in_second_run(reference::detection_graph(formula), {1, &picture, nullptr, {Fit::centre}, 0.01F}), 0);
}

}  // namespace
}  // namespace detector::cpu::test

#endif
