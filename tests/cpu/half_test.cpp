// What Precision::half adds to the checks that `expect_reference_results` makes of every graph.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/cases.h"
#include "backends/reference/reference_backend.h"
#include "base/text.h"
#include "cpu/variants.h"
#include "runtime/compare.h"

namespace detector::cpu::test {
namespace {

using A = Activation;

Window same(int size, int stride = 1) { return square_window(size, stride, size / 2); }

NodeId add_conv(Graph& graph, int filters, const Window& window, int groups = 1, A activation = A::leaky) {
  Random random(graph.last());
  const int channels = graph.shape(graph.last()).c;
  return graph.add(reference::seeded_conv(random, channels, filters, window, groups, activation), {graph.last()}, 7);
}

Variant in_half(const Isa& isa) { return {isa, 1, {}, Precision::half}; }

Response run(const Device& device, Graph graph, const std::vector<float>& input) {
  graph.outputs = {graph.last()};
  return run_tensors(*device.compile(graph, {})->open(1), input.data(), 1);
}

double error_on(const Isa& isa, const Graph& graph, const std::vector<float>& input) {
  return relative_error(run(in_half(isa), graph, input).tensors[0],
                        run(*reference::open_device(), graph, input).tensors[0]);
}

/// The kernels of the portable twin, which has both pairs and FP16 tensors on every machine.
std::string forms_chosen(const Graph& graph, bool always_16_bit) {
  Resources resources;
  resources.always_16_bit = always_16_bit;
  std::string forms;
  for (const std::string& name : kernel_names(graph, tested_isas().back(), Precision::half, resources)) {
    forms += (forms.empty() ? "" : "; ") + name.substr(name.find(' ') + 1);
  }
  return forms;
}

TEST(CpuHalf, EachAlgorithmReadsAndWritesFp16) {
  const auto add_residual = [](Graph& graph, A last) { graph.add(Add{{}, last}, {graph.last(), 2}); };
  const struct {
    const char* why;
    Shape in;
    std::function<void(Graph&)> layers;
    const char* forms;
  } cases[] = {
      {"a 1x1 with a residual",
       {21, 7, 9},
       [&](Graph& g) { add_conv(g, 21, same(1), 1, A::mish), add_residual(g, A::leaky); },
       "gemm in int16, stores fp16"},
      {"a sum cut into slabs", {1100, 2, 5}, [](Graph& g) { add_conv(g, 19, same(1)); }, "gemm in int16, stores fp16"},
      {"partial tiles and a residual",
       {19, 9, 10},
       [&](Graph& g) { add_conv(g, 19, same(3), 1, A::swish), add_residual(g, A::relu); },
       "winograd in int16, stores fp16"},
      {"slices of channels at stride 2",
       {150, 9, 11},
       [](Graph& g) { add_conv(g, 70, same(3, 2)); },
       "winograd compact in int16, stores fp16"},
      {"a fused pool",
       {16, 10, 14},
       [](Graph& g) {
         add_conv(g, 20, same(3)), g.add(Pool{Pool::Kind::max, square_window(2, 2, 0)}, {g.last()});
       },
       "winograd in int16, stores fp16"},
      {"small groups", {32, 6, 13}, [](Graph& g) { add_conv(g, 32, same(3), 8, A::swish); }, "depthwise, stores fp16"},
      {"a projection of several chunks",
       {8, 16, 150},
       [&](Graph& g) {
         add_conv(g, 150, same(1)), add_conv(g, 150, same(3), 150), add_conv(g, 8, same(1), 1, A::linear),
             add_residual(g, A::linear);
       },
       "depth-first in int16, stores fp16"},
      {"a route of unaligned parts",
       {5, 4, 6},
       [](Graph& g) {
         g.add(Concat{}, {2, g.add(Slice{1, 3}, {2})});
       },
       "copy, stores fp16"},
      {"sums that start from a small map",
       {20, 4, 6},
       [](Graph& g) {
         g.add(Pool{Pool::Kind::max, square_window(2, 2, 0)}, {2});
         g.add(Concat{}, {g.add(Upsample{2}, {g.last()}), 2});
         add_conv(g, 21, same(1), 1, A::swish);
       },
       "pool, stores fp16; gemm in int16, stores fp16; gemm in int16, stores fp16"},
      {"an upsampled copy", {20, 3, 3}, [](Graph& g) { g.add(Upsample{3}, {2}); }, "copy, stores fp16"},
  };
  for (const auto& c : cases) {
    Graph graph({3, c.in.h, c.in.w});
    add_conv(graph, c.in.c, same(3));
    graph.add(Pool{Pool::Kind::mean, same(3)}, {1});
    c.layers(graph);
    graph.add(Pool{Pool::Kind::max, same(3)}, {graph.last()});
    add_conv(graph, 9, same(1));
    EXPECT_EQ(forms_chosen(graph, true),
              concat("stem, stores fp16; pool, stores fp16; ", c.forms, "; pool, stores fp16; gemm in int16"))
        << c.why;
    expect_reference_results(graph, c.why);
  }
}

TEST(CpuHalf, TensorsStayFp32ForStepsThatCannotConvert) {
  Graph graph({3, 6, 6});
  add_conv(graph, 8, same(3));
  add_conv(graph, 8, same(5));
  add_conv(graph, 8, same(1));
  graph.add(NormalizeChannels{}, {graph.last()});
  EXPECT_EQ(forms_chosen(graph, true), "stem; direct, stores fp16; gemm in int16; elementwise");
  expect_reference_results(graph, "a window that is gathered, and an op on floats");
}

TEST(CpuHalf, LayersTakeOnlyTheFormsThatGain) {
  Graph graph({3, 200, 200});
  add_conv(graph, 16, same(3));
  add_conv(graph, 8, same(1));
  add_conv(graph, 64, same(3, 4));
  add_conv(graph, 64, same(1));
  EXPECT_EQ(forms_chosen(graph, false), "stem, stores fp16; gemm; direct; gemm in int16");
}

// Where a filter and its input are parallel, their sum is as large as their norms allow.
TEST(CpuHalf, NoSumOverflowsWhenInputsAndWeightsAreParallel) {
  for (const Window& window : {same(1), same(3), same(3, 2)}) {
    for (const int channels : {16, 128, 1024}) {
      for (const bool lone_channel : {false, true}) {
        const Shape shape = {channels, 8, 8};
        const auto share = [&](std::size_t channel) { return !lone_channel || channel == 5 ? 1.0F : 0.0F; };
        const std::vector<float> pixels = Random(1).uniform(shape.pixels(), 0.5F, 1);
        std::vector<float> weights;
        for (const float sign : {1.0F, -1.0F}) {
          for (int i = 0; i < channels * window.taps(); ++i) weights.push_back(sign * share(i / window.taps()));
        }
        Random random(1);
        Conv conv = reference::seeded_conv(random, channels, 2, window);
        conv.weights = Floats(weights);
        conv.bias = Floats(std::vector<float>(2));
        Graph graph(shape);
        graph.add(conv, {0});
        for (const float size : {-1e-12F, 1e12F}) {
          std::vector<float> input(shape.size());
          for (std::size_t i = 0; i < input.size(); ++i)
            input[i] = size * pixels[i % pixels.size()] * share(i / pixels.size());
          for (const Isa& isa : tested_isas(Precision::half)) {
            EXPECT_LT(error_on(isa, graph, input), reference::case_tolerance(Precision::half))
                << describe(conv) << " of " << channels << " channels of " << size << " on " << isa_name(isa);
          }
        }
      }
    }
  }
}

TEST(CpuHalf, AFaintPixelOrFilterKeepsItsPrecisionBesideStrongOnes) {
  const Shape shape = {40, 1, 19};
  Random random(1);
  Conv conv = reference::seeded_conv(random, shape.c, 19, same(1));
  std::vector<float> sizes;
  for (int i = 0; i < 19; ++i) sizes.push_back(std::pow(10.0F, static_cast<float>(i % 9 - 4)));
  conv.scale = Floats(sizes);
  conv.bias = Floats(std::vector<float>(19));
  Graph graph(shape);
  graph.add(conv, {0});
  std::vector<float> input = random.uniform(shape.size(), -1, 1);
  for (std::size_t i = 0; i < input.size(); ++i) input[i] *= sizes[i % 19];
  const auto levelled = [&](const Device& device) {
    Tensor out = run(device, graph, input).tensors[0][0];
    for (std::size_t i = 0; i < out.values.size(); ++i) out.values[i] /= sizes[i % 19] * sizes[i / 19];
    return out;
  };
  for (const Isa& isa : tested_isas(Precision::half)) {
    EXPECT_LT(relative_error(levelled(in_half(isa)), levelled(*reference::open_device())), 2e-3) << isa_name(isa);
  }
}

TEST(CpuHalf, AChannelMayTradeItsSizeAgainstThatOfItsWeights) {
  const Shape shape = {150, 5, 6};
  const auto size_of = [](std::size_t channel) { return channel == 3 ? 1e5F : channel == 140 ? 1e-5F : 1.0F; };
  for (const Window& window : {same(1), same(3)}) {
    Random random(1);
    Conv conv = reference::seeded_conv(random, shape.c, 40, window);
    std::vector<float> weights = random.uniform(conv.weights.size(), -1, 1);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const std::size_t channel = i / window.taps() % shape.c;
      weights[i] = channel == 7 ? 0 : weights[i] / size_of(channel);
    }
    conv.weights = Floats(weights);
    Graph graph(shape);
    graph.add(conv, {0});
    std::vector<float> input = random.uniform(shape.size(), -1, 1);
    for (std::size_t i = 0; i < input.size(); ++i)
      input[i] *= i / shape.pixels() == 7 ? 1e4F : size_of(i / shape.pixels());
    for (const Isa& isa : tested_isas(Precision::half)) {
      EXPECT_LT(error_on(isa, graph, input), 2e-3) << describe(conv) << " on " << isa_name(isa);
    }
  }
}

TEST(CpuHalf, WinogradHasUnderHalfTheErrorOfADirectSumInBf16) {
  constexpr double kBf16Error = 2.3e-3;
  for (const int channels : {64, 512}) {
    Graph graph({channels, 8, 8});
    add_conv(graph, 16, same(3), 1, A::linear);
    const std::vector<float> input = Random(1).uniform(graph.input_shape().size(), -1, 1);
    for (const Isa& isa : tested_isas(Precision::half)) {
      EXPECT_LT(error_on(isa, graph, input), kBf16Error / 2) << channels << " channels on " << isa_name(isa);
    }
  }
}

TEST(CpuHalf, SplinesFollowTheirActivations) {
  std::vector<float> input = {-1e30F, -1e4F, 1e4F, 1e30F, -1e-6F, 1e-6F};
  for (int i = -2000; i <= 2000; ++i) input.push_back(static_cast<float>(i) * 0.007F);
  for (const A activation : {A::swish, A::mish}) {
    Graph graph({1, 1, static_cast<int>(input.size())});
    Random random(1);
    Conv identity = reference::seeded_conv(random, 1, 1, same(1), 1, activation);
    identity.weights = identity.scale = Floats(std::vector<float>{1});
    identity.bias = Floats(std::vector<float>{0});
    graph.add(identity, {0});
    for (const Isa& isa : tested_isas(Precision::half)) {
      const std::vector<float> actual = run(in_half(isa), graph, input).tensors[0][0].values;
      for (std::size_t i = 0; i < input.size(); ++i) {
        const double expected = activate<double>(activation, input[i]);
        const double size = std::abs(input[i]);
        ASSERT_NEAR(actual[i], expected, std::min(3e-4, 1e-3 * size) + 2e-6 * size)
            << name_of(activation) << " of " << input[i] << " on " << isa_name(isa);
      }
    }
  }
}

TEST(CpuHalf, NanAndInfinityInAnyInputOrWeightAreReported) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const Window& window : {same(1), same(3), same(3, 2)}) {
    Graph graph({19, 7, 7});
    add_conv(graph, 5, window, 1, window.x.stride == 2 ? A::swish : A::relu);
    add_conv(graph, 3, same(1), 1, A::logistic);
    graph.outputs = {graph.last()};
    const std::vector<float> clean = Random(1).uniform(graph.input_shape().size(), -1, 1);
    for (const Isa& isa : tested_isas(Precision::half)) {
      const auto plan = in_half(isa).compile(graph, {});
      const auto executor = plan->open(1);
      for (const float fault : {std::nanf(""), kInfinity, -kInfinity}) {
        for (std::size_t at = 0; at < clean.size(); at += 50) {
          std::vector<float> input = clean;
          input[at] = fault;
          ASSERT_EQ(run_tensors(*executor, input.data(), 1).non_finite_layer, 7)
              << fault << " at " << at << " on " << isa_name(isa);
        }
        Graph faulty = graph;
        Conv& conv = std::get<Conv>(faulty.nodes[1].op);
        std::vector<float> weights = Random(2).uniform(conv.weights.size(), -1, 1);
        weights.back() = fault;
        conv.weights = Floats(weights);
        EXPECT_EQ(run(in_half(isa), faulty, clean).non_finite_layer, 7)
            << "a weight of " << fault << " on " << isa_name(isa);
      }
      EXPECT_EQ(run_tensors(*executor, clean.data(), 1).non_finite_layer, std::nullopt) << isa_name(isa);
    }
  }
}

TEST(CpuHalf, AValueBeyondFp16IsReportedOrKeptButNeverClipped) {
  Graph graph({16, 4, 4});
  add_conv(graph, 16, same(1));
  add_conv(graph, 4, same(1), 1, A::linear);
  const std::vector<float> input = Random(1).uniform(graph.input_shape().size(), -1e6F, 1e6F);
  for (const Isa& isa : tested_isas(Precision::half)) {
    if (isa.kernels->fp16.finish != nullptr) {
      EXPECT_EQ(run(in_half(isa), graph, input).non_finite_layer, 7) << isa_name(isa);
    } else {
      EXPECT_LT(error_on(isa, graph, input), 1e-3) << isa_name(isa);
    }
  }
}

TEST(CpuHalf, APlanSaysWhetherHalfWouldGainAndWhatItUses) {
  const auto plan_for = [](int channels, Precision precision) {
    Graph graph({channels, 4, 4});
    graph.outputs = {add_conv(graph, channels, same(1))};
    CompileOptions options;
    options.precision = precision;
    return open_device()->compile(graph, options);
  };
  const PairKernels* pairs = isa_named("", Precision::half).pairs;
  EXPECT_EQ(plan_for(256, Precision::fp32)->gains_from_half(), pairs != nullptr);
  EXPECT_FALSE(plan_for(256, Precision::half)->gains_from_half());
  EXPECT_FALSE(plan_for(4, Precision::fp32)->gains_from_half());
  EXPECT_EQ(plan_for(4, Precision::half)->describe_half().find("all of the arithmetic in FP32"), 5U);
  if (pairs == nullptr) return;
  EXPECT_EQ(plan_for(256, Precision::half)->describe_half(),
            concat("with 100% of the arithmetic in ", pairs->format, " (", pairs->name, ")"));
}

}  // namespace
}  // namespace detector::cpu::test
