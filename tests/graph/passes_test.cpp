#include <algorithm>

#include "backends/reference/cases.h"
#include "backends/reference/reference_backend.h"
#include "passes/memory_plan.h"
#include "passes/optimize.h"
#include "runtime/compare.h"
#include "support/support.h"

namespace detector {
namespace {

Graph case_named(const std::string& name) {
  const std::vector<reference::Case> cases = reference::op_cases();
  return cases
      .at(std::find_if(cases.begin(), cases.end(), [&](const auto& row) { return row.name == name; }) - cases.begin())
      .graph;
}

std::string ops_of(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) text += describe(node.op) + ";";
  return text;
}

TEST(Optimize, KeepsTheValuesOfEveryCaseAndOfRandomGraphs) {
  const std::unique_ptr<Device> judge = reference::open_device();
  for (const reference::Case& row : reference::op_cases())
    EXPECT_LT(reference::tensor_error(*judge, {}, row.graph), 1e-5) << row.name;
  for (int seed = 0; seed < 60; ++seed)
    EXPECT_LT(reference::tensor_error(*judge, {}, reference::random_graph(seed)), 1e-5) << seed;
}

TEST(Optimize, FusesAResidualBlockUnlessATensorInsideIsWanted) {
  Graph graph = case_named("residual block, 3x3");
  EXPECT_EQ(ops_of(optimize(graph)), "input;conv 1x1 leaky;conv 3x3 mish leaky;");
  graph.outputs.push_back(graph.last() - 2);
  EXPECT_EQ(ops_of(optimize(graph)), "input;conv 1x1 leaky;conv 3x3 mish;add leaky;");
}

TEST(Optimize, CascadesTheSpatialPyramid) {
  EXPECT_EQ(ops_of(optimize(case_named("spatial pyramid"))),
            "input;conv 1x1 leaky;maxpool 5x5;maxpool 5x5;maxpool 5x5;concat;conv 1x1 leaky;");
}

TEST(SeparatePools, KeepsTheValues) {
  for (const char* name : {"avgpool 3x3", "avgpool of the whole map", "maxpool 3x3, stride 2"}) {
    const Graph whole = case_named(name);
    const Graph split = separate_pools(whole, 8);
    const std::vector<float> input = Random(1).uniform(whole.input_shape().size(), -1, 1);
    const auto run = [&](const Graph& graph) {
      return run_tensors(*reference::open_device()->compile(graph, {})->open(1), input.data(), 1).tensors[0];
    };
    EXPECT_EQ(split.nodes.size(), 3U) << name;
    EXPECT_LT(relative_error(run(split), run(whole)), 1e-5) << name;
  }
}

TEST(AliasChannels, NestsRoutesAndLeavesASecondUseToBeCopied) {
  Graph graph({4, 2, 2});
  const NodeId a = graph.add(Activate{}, {0});
  const NodeId half = graph.add(Slice{2, 2}, {a});
  const NodeId b = graph.add(Activate{}, {half});
  const NodeId inner = graph.add(Concat{}, {b, a});
  const NodeId outer = graph.add(Concat{}, {a, inner});
  const std::vector<ChannelView> views = alias_channels(graph, [](NodeId, NodeId, int) { return true; });
  EXPECT_EQ(views, (std::vector<ChannelView>{{0, 0}, {outer, 6}, {outer, 8}, {outer, 4}, {outer, 4}, {outer, 0}}));
  const std::vector<ChannelView> alone = alias_channels(graph, [](NodeId, NodeId, int) { return false; });
  for (NodeId id = 0; id <= outer; ++id) EXPECT_EQ(alone[id], (ChannelView{id, 0}));
}

TEST(PackArena, NeverOverlapsLiveBlocks) {
  for (int seed = 0; seed < 50; ++seed) {
    Random random(seed);
    std::vector<Block> blocks(30);
    for (Block& block : blocks) {
      const int first = random.integer(0, 20);
      block = {static_cast<std::size_t>(random.integer(1, 999)), first, first + random.integer(0, 5)};
    }
    const ArenaLayout arena = pack_arena(blocks, 64);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      ASSERT_EQ(arena.offsets[i] % 64, 0U);
      ASSERT_LE(arena.offsets[i] + blocks[i].bytes, arena.bytes);
      for (std::size_t j = 0; j < i; ++j) {
        const bool together =
            blocks[i].first_step <= blocks[j].last_step && blocks[j].first_step <= blocks[i].last_step;
        const bool overlap = arena.offsets[i] < arena.offsets[j] + blocks[j].bytes &&
                             arena.offsets[j] < arena.offsets[i] + blocks[i].bytes;
        ASSERT_FALSE(together && overlap) << seed;
      }
    }
  }
}

TEST(PackArena, AChainNeedsTwoBlocks) {
  std::vector<Block> chain(20);
  for (int step = 0; step < 20; ++step) chain[step] = {128, step, step + 1};
  EXPECT_EQ(pack_arena(chain, 64).bytes, 256U);
}

}  // namespace
}  // namespace detector
