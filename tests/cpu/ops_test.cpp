// The cases that every back end shares.
#include <gtest/gtest.h>

#include "backends/reference/cases.h"
#include "base/text.h"
#include "cpu/variants.h"

namespace detector::cpu::test {
namespace {

TEST(CpuOps, EachMatchesTheReference) {
  for (const reference::Case& c : reference::op_cases()) expect_reference_results(c.graph, c.name);
}

TEST(CpuOps, RandomGraphsMatchTheReference) {
  for (int seed = 0; seed < 100; ++seed) expect_reference_results(reference::random_graph(seed), concat("seed ", seed));
}

}  // namespace
}  // namespace detector::cpu::test
