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

std::vector<Tensor> reference_values(const Graph& graph) {
  const std::vector<float> input = Random(1).uniform(graph.input_shape().size(), -1, 1);
  return run_tensors(*reference::open_device()->compile(graph, {})->open(1), input.data(), 1).tensors[0];
}

/// Ends the graph with a convolution of its last node.
void end_with_conv(Graph& graph, const Window& window) {
  Random random(2);
  const Conv conv = reference::seeded_conv(random, graph.shape(graph.last()).c, 5, window, 1, Activation::swish);
  graph.outputs = {graph.add(conv, {graph.last()})};
}

void add_concat_of_slices(Graph& graph, const std::vector<Slice>& slices) {
  const NodeId source = graph.last();
  std::vector<NodeId> parts;
  parts.reserve(slices.size());
  for (const Slice& slice : slices) parts.push_back(graph.add(slice, {source}));
  graph.add(Concat{}, parts);
}

std::size_t count_ops(const Graph& graph) { return graph.nodes.size() - 1; }

TEST(MergeRepeats, MergesOnlyEqualOpsOnOneTensor) {
  Graph graph({4, 4, 4});
  const Op ops[] = {Activate{Activation::swish}, Activate{Activation::relu}, Shuffle{ShuffleKind::space_to_depth, 2},
                    Shuffle{ShuffleKind::space_to_depth, 4}, Shuffle{ShuffleKind::depth_to_space, 2}};
  for (const NodeId input : {0, 0, 1}) {
    for (const Op& op : ops) graph.outputs.push_back(graph.add(op, {input}));
  }
  EXPECT_EQ(count_ops(merge_repeats(graph)), 2 * std::size(ops));
  EXPECT_EQ(relative_error(reference_values(merge_repeats(graph)), reference_values(graph)), 0);
}

TEST(JoinSlices, JoinsOnlyNeighboursInOrder) {
  const struct {
    const char* why;
    std::vector<Slice> slices;
    std::size_t ops;
  } cases[] = {
      {"the whole tensor", {{0, 2}, {2, 1}, {3, 3}}, 1},
      {"a part of it", {{1, 2}, {3, 2}}, 2},
      {"a gap", {{0, 2}, {3, 3}}, 3},
      {"another order", {{3, 3}, {0, 3}}, 3},
  };
  for (const auto& c : cases) {
    Graph graph({6, 2, 2});
    add_concat_of_slices(graph, c.slices);
    graph.outputs = {graph.last()};
    EXPECT_EQ(count_ops(join_slices(graph)), c.ops) << c.why;
    EXPECT_EQ(relative_error(reference_values(join_slices(graph)), reference_values(graph)), 0) << c.why;
  }
}

TEST(FoldFocus, LeavesOneConvolutionOfTheSameValues) {
  const struct {
    const char* why;
    int stride;
    std::vector<Slice> slices;
    Window window;
    std::size_t ops;
  } cases[] = {
      {"columns before rows, as in YOLOX", 2, {{0, 3}, {6, 3}, {3, 3}, {9, 3}}, square_window(3, 1, 1), 1},
      {"a repeated phase", 2, {{0, 6}, {0, 6}}, square_window(3, 2, 0), 1},
      {"no reordering, and an oblong window", 3, {}, {{1, 1, 0, 0}, {3, 1, 1, 1}}, 1},
      {"a dilated window stays", 2, {}, square_window(3, 1, 2, 2), 2},
  };
  for (const auto& c : cases) {
    Graph graph({3, 12, 18});
    graph.add(Shuffle{ShuffleKind::space_to_depth, c.stride}, {0});
    if (!c.slices.empty()) add_concat_of_slices(graph, c.slices);
    end_with_conv(graph, c.window);
    EXPECT_EQ(count_ops(optimize(graph)), c.ops) << c.why;
    EXPECT_LT(relative_error(reference_values(optimize(graph)), reference_values(graph)), 1e-6) << c.why;
  }
}

TEST(ConvolveBeforeUpsampling, KeepsTheValuesWithFewerProducts) {
  Graph graph({4, 6, 8});
  graph.add(Shuffle{ShuffleKind::space_to_depth, 2}, {0});
  graph.add(Concat{}, {graph.add(Upsample{2}, {graph.last()}), 0});
  end_with_conv(graph, {});
  const Graph split = convolve_before_upsampling(graph);
  EXPECT_DOUBLE_EQ(split.flop(), graph.flop() * (16.0 / 4 + 4) / 20);
  EXPECT_LT(relative_error(reference_values(split), reference_values(graph)), 1e-6);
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
    EXPECT_EQ(split.nodes.size(), 3U) << name;
    EXPECT_LT(relative_error(reference_values(split), reference_values(whole)), 1e-5) << name;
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
