// The edges of attention's panels of queries and blocks of keys.
#include <gtest/gtest.h>

#include <limits>

#include "backends/cpu/lowering.h"
#include "backends/reference/cases.h"
#include "base/text.h"
#include "cpu/variants.h"
#include "runtime/compare.h"

namespace detector::cpu::test {
namespace {

/// Two heads, each with its queries, keys and values in turn.
Graph attention_graph(int pixels, int keys, int values, float scale) {
  const int stride = 2 * keys + values;
  Graph graph({2 * stride, 1, pixels});
  const Attention op{2, keys, values, 1, scale, {0, stride}, {keys, stride}, {2 * keys, stride}};
  graph.outputs = {graph.add(op, {0, 0, 0}, 7)};
  return graph;
}

TEST(CpuAttention, EveryPanelAndBlockIsRight) {
  for (const int pixels : {2, 5, 17, 33, kAttentionKeys, kAttentionKeys + 1, 3 * kAttentionKeys + 7})
    expect_reference_results(attention_graph(pixels, 5, 7, 1), concat(pixels, " pixels"));
}

TEST(CpuAttention, ScoresBeyondTheRangeOfAnExponentialAreRight) {
  for (const float scale : {60.0F, -60.0F})
    expect_reference_results(attention_graph(2 * kAttentionKeys + 9, 6, 3, scale), concat("scale ", scale));
}

TEST(CpuAttention, OneNanInAQueryKeyOrValueIsReported) {
  const Graph graph = attention_graph(kAttentionKeys + 3, 1, 1, 1);
  const std::size_t size = graph.input_shape().size();
  for (const Isa& isa : tested_isas()) {
    const auto plan = Variant(isa, 1).compile(graph, {});
    const auto executor = plan->open(1);
    for (std::size_t at = 0; at < size; at += 5) {
      std::vector<float> input = Random(1).uniform(size, -1, 1);
      ASSERT_EQ(run_tensors(*executor, input.data(), 1).non_finite_layer, std::nullopt);
      input[at] = std::numeric_limits<float>::quiet_NaN();
      ASSERT_EQ(run_tensors(*executor, input.data(), 1).non_finite_layer, 7) << at << " on " << isa_name(isa);
    }
  }
}

TEST(CpuAttention, ScratchMemoryDoesNotGrowWithThePixels) {
  for (const Isa& isa : tested_isas()) {
    EXPECT_EQ(lower(attention_graph(6400, 32, 64, 1), isa, Precision::fp32, {}).scratch_floats,
              lower(attention_graph(100, 32, 64, 1), isa, Precision::fp32, {}).scratch_floats);
  }
}

}  // namespace
}  // namespace detector::cpu::test
