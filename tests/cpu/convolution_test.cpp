// The edges of each convolution algorithm's tiles, blocks and fusions.
#include <gtest/gtest.h>

#include "backends/reference/cases.h"
#include "base/text.h"
#include "cpu/variants.h"

namespace detector::cpu::test {
namespace {

using A = Activation;

NodeId add_conv(Graph& graph, int filters, const Window& window, int groups = 1, A activation = A::leaky) {
  Random random(graph.last());
  const int channels = graph.shape(graph.last()).c;
  return graph.add(reference::seeded_conv(random, channels, filters, window, groups, activation), {graph.last()});
}

Window same(int size, int stride = 1) { return square_window(size, stride, size / 2); }

void add_halving_pool(Graph& graph) {
  const WindowAxis axis{2, 2, 0, 1};
  graph.add(Pool{Pool::Kind::max, {axis, axis}}, {graph.last()});
}

void expect_right_with(const Graph& graph, const std::string& kernels, const std::string& why) {
  EXPECT_EQ(kernels_chosen(graph, {1}), kernels) << why;
  expect_reference_results(graph, why);
}

TEST(CpuConvolution, SingleLayersMatchTheReference) {
  const struct {
    const char* why;
    Shape in;
    int filters;
    Window window;
    int groups;
    const char* kernel;
  } cases[] = {
      {"a sum cut into slabs", {900, 3, 5}, 20, same(1), 1, "gemm"},
      {"several blocks of pixels", {9, 25, 23}, 17, same(1), 1, "gemm"},
      {"one pixel, as in a connected layer", {70, 1, 1}, 130, same(1), 1, "gemm"},
      {"a strided 1x1", {8, 9, 7}, 8, same(1, 2), 1, "direct"},
      {"taps cut into slabs", {70, 7, 9}, 24, same(5, 2), 1, "direct"},
      {"each tap cut into slabs", {800, 4, 4}, 9, same(3, 2), 1, "direct"},
      {"blocks that start inside a row", {5, 31, 29}, 6, same(3), 1, "direct"},
      {"dilated, uneven and rectangular", {6, 12, 15}, 10, {{2, 1, 2, 2, 3}, {4, 3, 1, 1, 2}}, 1, "direct"},
      {"a border wider than the window", {3, 3, 3}, 4, square_window(3, 1, 5), 1, "direct"},
      {"groups narrower than a vector", {24, 7, 7}, 24, same(3), 6, "grouped"},
      {"groups that straddle vectors", {15, 6, 5}, 35, same(3, 2), 5, "grouped"},
      {"groups wider than a panel", {16, 5, 5}, 256, same(1), 2, "grouped"},
      {"depthwise with a multiplier", {10, 6, 6}, 20, same(3), 10, "grouped"},
      {"depthwise of an uncommon size", {19, 9, 9}, 19, same(9), 19, "grouped"},
      {"size 7, in tiles of 7", {19, 9, 16}, 19, same(7), 19, "depthwise"},
      {"size 7 at stride 2", {5, 9, 9}, 5, same(7, 2), 5, "grouped"},
      {"small groups that share a vector", {32, 6, 13}, 32, same(3), 8, "depthwise"},
      {"groups of two", {16, 4, 11}, 16, same(3, 2), 8, "depthwise"},
      {"groups of eight", {32, 3, 20}, 32, same(3), 4, "depthwise"},
      {"small groups of several vectors, stride 2", {48, 9, 41}, 48, same(3, 2), 3, "depthwise"},
      {"colour, on odd sides", {3, 29, 37}, 16, same(3, 2), 1, "stem"},
      {"a row of several runs", {3, 4, 150}, 40, same(3), 1, "stem"},
      {"a large window", {3, 20, 18}, 12, same(7, 2), 1, "stem"},
      {"grey, skipping rows", {1, 17, 17}, 5, square_window(2, 3, 0), 1, "stem"},
      {"tiles of 10 and 7", {21, 6, 23}, 21, same(3), 21, "depthwise"},
      {"stride 2 on odd sides", {40, 9, 27}, 40, same(3, 2), 40, "depthwise"},
      {"size 5", {9, 7, 24}, 9, same(5), 9, "depthwise"},
      {"size 5, stride 2, no border", {9, 12, 31}, 9, square_window(5, 2, 0), 9, "depthwise"},
      {"a channel tail in each direction", {19, 9, 10}, 21, same(3), 1, "winograd"},
      {"half a chunk of channels", {8, 9, 10}, 16, same(3), 1, "winograd"},
      {"panels of 48 and 32 filters", {16, 6, 9}, 80, same(3), 1, "winograd"},
      {"a small map, whose filters the threads share", {96, 8, 8}, 64, same(3), 1, "winograd compact"},
      {"stored weights that leave the cache", {64, 22, 20}, 48, same(3), 1, "winograd"},
      {"no border", {16, 11, 9}, 8, square_window(3, 1, 0), 1, "winograd"},
      {"a border of two", {16, 5, 6}, 8, square_window(3, 1, 2), 1, "winograd"},
      {"many blocks", {16, 38, 45}, 8, same(3), 1, "winograd"},
      {"stored weights in slices", {280, 5, 5}, 12, same(3), 1, "winograd"},
      {"stride 2 in many blocks", {16, 51, 60}, 8, same(3, 2), 1, "winograd"},
      {"stride 2, transformed in each frame", {200, 9, 8}, 170, same(3, 2), 1, "winograd compact"},
      {"weights transformed in each frame", {200, 5, 6}, 170, same(3), 1, "winograd compact"},
  };
  for (const auto& c : cases) {
    Graph graph(c.in);
    add_conv(graph, c.filters, c.window, c.groups);
    expect_right_with(graph, c.kernel, c.why);
  }
}

TEST(CpuConvolution, EveryRegisterTileIsRight) {
  for (int pixels = 1; pixels <= 17; ++pixels) {
    for (const int filters : {3, 24, 40, 64}) {
      Graph graph({7, 1, pixels});
      add_conv(graph, filters, same(1));
      expect_reference_results(graph, concat(pixels, " pixels, ", filters, " filters"));
    }
  }
}

TEST(CpuConvolution, EveryPartialWinogradTileIsRight) {
  for (const int stride : {1, 2}) {
    for (int height = 4; height < 8; ++height) {
      for (int width = 8; width < 12; ++width) {
        Graph graph({16, height * stride, (width - 1) * stride + 1});
        add_conv(graph, 16 * (height - 3), same(3, stride));
        expect_right_with(graph, "winograd", concat(height, "x", width, " outputs at stride ", stride));
      }
    }
  }
}

TEST(CpuConvolution, EveryWidthOfADepthwiseRowIsCovered) {
  for (int width = 1; width <= 31; ++width) {
    Graph graph({5, 2, width});
    add_conv(graph, 5, same(3), 5);
    expect_reference_results(graph, concat("width ", width));
  }
}

TEST(CpuConvolution, EachAlgorithmActivatesAddsAndActivatesAgain) {
  const std::pair<A, A> epilogues[] = {{A::leaky, A::linear}, {A::linear, A::relu},  {A::mish, A::leaky},
                                       {A::swish, A::mish},   {A::logistic, A::elu}, {A::relu6, A::linear}};
  const std::pair<int, Window> layers[] = {{3, same(3)}, {20, same(1)}, {20, same(3)}, {20, same(5)}};
  for (const auto& [channels, window] : layers) {
    for (const auto& [first, second] : epilogues) {
      Graph graph({channels, 7, 9});
      graph.add(Add{{}, second}, {add_conv(graph, channels, window, 1, first), 0});
      expect_reference_results(
          graph, concat(channels, " channels, size ", window.x.size, ", ", name_of(first), ", ", name_of(second)));
    }
  }
}

TEST(CpuConvolution, ADepthwiseConvolutionAddsItsResidual) {
  for (const A second : {A::linear, A::leaky, A::swish}) {
    Graph graph({70, 6, 9});
    graph.add(Add{{}, second}, {add_conv(graph, 70, same(3), 70, A::swish), 0});
    add_conv(graph, 9, same(1));
    expect_right_with(graph, second == A::swish ? "depthwise, gemm" : "depth-first", name_of(second));
  }
}

TEST(CpuConvolution, TheUsualStemsAreRightAtEveryWidth) {
  for (const Window& window : {same(3), same(3, 2), square_window(6, 2, 2)}) {
    for (const int width : {2, 14, 20, 33, 46, 290}) {
      for (const int filters : {4, 16, 24}) {
        Graph graph({3, 4, width});
        add_conv(graph, filters, window, 1, width % 4 == 0 ? A::leaky : A::swish);
        expect_right_with(graph, "stem", concat("size ", window.x.size, ", width ", width, ", ", filters, " filters"));
      }
    }
  }
}

TEST(CpuConvolution, AnUpsampledInputIsMultipliedOnTheSmallMap) {
  const struct {
    const char* why;
    Shape in;
    int factor;
    int filters;
    A activation;
  } cases[] = {
      {"blocks that start inside a pixel's copies", {5, 25, 35}, 5, 21, A::swish},
      {"filters shared among threads", {40, 2, 4}, 2, 200, A::leaky},
      {"a sum cut into slabs", {800, 4, 2}, 2, 9, A::mish},
  };
  for (const auto& c : cases) {
    Graph graph(c.in);
    graph.add(Pool{Pool::Kind::max, square_window(c.factor, c.factor, 0)}, {0});
    graph.add(Concat{}, {graph.add(Upsample{c.factor}, {graph.last()}), 0});
    add_conv(graph, c.filters, same(1), 1, c.activation);
    expect_right_with(graph, c.factor > 4 ? "pool, pool, gemm, gemm" : "pool, gemm, gemm", c.why);
  }
}

TEST(CpuConvolution, ASplitTensorIsWrittenStraightIntoItsRoute) {
  Graph graph({6, 5, 5});
  const NodeId both = add_conv(graph, 32, same(1));
  const NodeId first = graph.add(Slice{0, 16}, {both});
  const NodeId second = graph.add(Slice{16, 16}, {both});
  graph.add(Concat{}, {first, second, add_conv(graph, 16, same(1))});
  expect_right_with(graph, "gemm, gemm", "a C2f block");
}

TEST(CpuConvolution, AHalvingPoolIsFusedWhereThatIsExact) {
  const struct {
    const char* why;
    Shape in;
    A activation;
    const char* kernels;
  } cases[] = {
      {"after the stem", {3, 12, 26}, A::leaky, "stem"},
      {"after half tiles", {16, 10, 14}, A::leaky, "winograd"},
      {"an odd side leaves clipped windows", {16, 9, 14}, A::leaky, "winograd, pool"},
      {"mish falls in places", {16, 8, 8}, A::mish, "winograd, pool"},
  };
  for (const auto& c : cases) {
    Graph graph(c.in);
    add_conv(graph, 20, same(3), 1, c.activation);
    add_halving_pool(graph);
    expect_right_with(graph, c.kernels, c.why);
  }
}

TEST(CpuConvolution, InvertedBottlenecksRunDepthFirst) {
  const struct {
    const char* why;
    Shape in;
    int wide;
    Window window;
    A activation;
    bool keep_wide;
    const char* kernels;
  } cases[] = {
      {"several chunks of channels", {8, 6, 60}, 150, same(3), A::leaky, false, "depth-first"},
      {"strips that share rows", {8, 47, 7}, 20, same(3), A::relu6, false, "depth-first"},
      {"stride 2", {6, 43, 11}, 24, same(3, 2), A::swish, false, "depth-first"},
      {"a map smaller than the window", {12, 2, 3}, 70, same(5), A::mish, false, "depth-first"},
      {"the wide tensor is wanted", {8, 9, 9}, 24, same(3), A::leaky, true, "gemm, depth-first"},
  };
  for (const auto& c : cases) {
    Graph graph(c.in);
    const NodeId wide = add_conv(graph, c.wide, same(1), 1, c.activation);
    add_conv(graph, c.wide, c.window, c.wide, c.activation);
    add_conv(graph, c.in.c, same(1), 1, A::linear);
    if (c.window.x.stride == 1) graph.add(Add{}, {graph.last(), 0});
    graph.outputs = {graph.last()};
    if (c.keep_wide) graph.outputs.push_back(wide);
    expect_right_with(graph, c.kernels, c.why);
  }
}

TEST(CpuConvolution, PartsOfARouteDoNotOverwriteEachOther) {
  for (const int channels : {5, 8, 16, 20}) {
    Graph graph({6, 5, 5});
    const NodeId later_part = add_conv(graph, 7, same(1));
    const NodeId earlier_part = add_conv(graph, channels, same(1));
    graph.add(Concat{}, {earlier_part, later_part});
    expect_reference_results(graph, concat(channels, " channels"));
    if (channels == 16) {
      EXPECT_EQ(kernels_chosen(graph, {1}), "gemm, gemm") << "whole vectors need no copy";
    }
  }
}

}  // namespace
}  // namespace detector::cpu::test
