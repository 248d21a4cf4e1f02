// Pictures in, boxes and tensors out, and what an executor promises its host.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <thread>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/isa.h"
#include "backends/reference/cases.h"
#include "base/text.h"
#include "base/thread_team.h"
#include "cpu/variants.h"
#include "graph/resize.h"
#include "runtime/compare.h"
#include "support/support.h"

namespace detector::cpu::test {
namespace {

using detector::test::error_of;
using detector::test::mentions;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

struct Picture {
  Picture(int width, int height, PixelFormat format, std::size_t padding = 0) {
    const std::size_t row = static_cast<std::size_t>(width) * bytes_per_pixel(format) + padding;
    Random random(width);
    bytes.resize(row * height - padding);  // Nothing may be read beyond the last pixel.
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.next());
    view = {bytes.data(), width, height, format, padding == 0 ? 0 : row};
  }

  std::vector<std::uint8_t> bytes;
  ImageView view;
};

Graph one_op(const Shape& input, const Op& op) {
  Graph graph(input);
  graph.outputs = {graph.add(op, {0}, 7)};
  return graph;
}

Response run_once(const Graph& graph, const Isa& isa, const std::vector<float>& input) {
  return run_tensors(*Variant(isa, 1).compile(graph, {})->open(1), input.data(), 1);
}

TEST(CpuExecutor, ResizesAsTheSharedFormulaDoes) {
  const struct {
    const char* why;
    Picture picture;
    Shape input;
    bool letterbox;
  } cases[] = {
      {"shrinking", {97, 61, PixelFormat::rgb}, {3, 40, 36}, false},
      {"growing, with padded rows", {7, 5, PixelFormat::bgr, 3}, {3, 33, 21}, false},
      {"bars above and below", {90, 30, PixelFormat::bgra}, {3, 32, 32}, true},
      {"bars at the sides", {11, 50, PixelFormat::rgba}, {3, 32, 31}, true},
      {"one pixel", {1, 1, PixelFormat::rgb}, {3, 4, 4}, false},
      {"a grey picture", {20, 13, PixelFormat::grey}, {3, 16, 16}, true},
      {"a grey network", {20, 13, PixelFormat::bgr}, {1, 16, 16}, true},
      {"grey and alpha", {20, 13, PixelFormat::bgra}, {2, 16, 16}, true},
      {"colour and alpha", {20, 13, PixelFormat::bgra}, {4, 16, 16}, true},
  };
  for (const auto& c : cases) {
    Graph graph(c.input);
    graph.outputs = {0};
    const auto plan = Variant(isa_named(""), 2).compile(graph, {});
    const auto executor = plan->open(1);
    Response response;
    executor->submit({1, &c.picture.view, nullptr, darknet_preprocessing(c.letterbox), {}});
    executor->wait(response);
    EXPECT_LT(relative_error(response.tensors[0][0],
                             input_tensor(c.picture.view, c.input, darknet_preprocessing(c.letterbox))),
              1e-5)
        << c.why;
  }
}

TEST(CpuExecutor, ResizesByCentresToTheBit) {
  const struct {
    const char* why;
    Picture picture;
    Shape input;
    Fit fit;
  } cases[] = {
      {"shrinking to rows of several runs", {901, 23, PixelFormat::rgb}, {3, 9, 600}, Fit::stretch},
      {"growing, with padded rows", {7, 5, PixelFormat::bgr, 3}, {3, 33, 21}, Fit::centre},
      {"the same size", {32, 20, PixelFormat::rgb}, {3, 32, 32}, Fit::centre},
      {"half the size", {64, 40, PixelFormat::bgra}, {3, 32, 32}, Fit::centre},
      {"bars at the sides", {11, 50, PixelFormat::rgba}, {3, 32, 31}, Fit::centre},
      {"one pixel", {1, 1, PixelFormat::rgb}, {3, 4, 4}, Fit::stretch},
      {"a grey picture", {20, 13, PixelFormat::grey}, {3, 16, 16}, Fit::centre},
  };
  for (const auto& c : cases) {
    Graph graph(c.input);
    graph.outputs = {0};
    const auto plan = Variant(isa_named(""), 2).compile(graph, {});
    const auto executor = plan->open(1);
    for (const bool bgr : {false, true}) {
      const Preprocessing preprocessing{c.fit, Resampling::centres, bgr, bgr ? 1.0F : 255.0F, 114};
      Response response;
      executor->submit({1, &c.picture.view, nullptr, preprocessing, {}});
      executor->wait(response);
      EXPECT_TRUE(response.tensors[0][0].values == input_tensor(c.picture.view, c.input, preprocessing).values)
          << c.why;
    }
  }
}

TEST(CpuExecutor, DecodesABatchAsTheReferenceDoes) {
  const Picture wide(90, 40, PixelFormat::rgb);
  const Picture tall(33, 70, PixelFormat::bgr);
  for (const HeadKind kind : {HeadKind::yolo, HeadKind::gaussian_yolo, HeadKind::region}) {
    HeadFormula formula;
    formula.kind = kind;
    formula.classes = 3;
    for (const Isa& isa : tested_isas()) {
      EXPECT_LT(reference::detection_error(Variant(isa, 2), {}, reference::detection_graph(formula),
                                           {wide.view, tall.view}, {Fit::centre}, 0.2F),
                1e-4)
          << isa_name(isa) << ", kind " << static_cast<int>(kind);
    }
  }
}

TEST(CpuExecutor, ActivationsAreAccurateFarFromZero) {
  std::vector<float> input = {-1e30F, -1e4F, -88.5F, 88.5F, 1e4F, 1e30F};
  for (int i = -1000; i <= 1000; ++i) input.push_back(static_cast<float>(i) * 0.031F);
  for (const Activation activation : {Activation::logistic, Activation::swish, Activation::mish, Activation::leaky}) {
    const Graph graph = one_op({static_cast<int>(input.size()), 1, 1}, Activate{activation});
    for (const Isa& isa : tested_isas()) {
      const std::vector<float> actual = run_once(graph, isa, input).tensors[0][0].values;
      for (std::size_t i = 0; i < input.size(); ++i) {
        const double expected = activate<double>(activation, input[i]);
        ASSERT_NEAR(actual[i], expected, 2e-6 * std::abs(expected) + 1e-37 * std::abs(input[i]))
            << name_of(activation) << " of " << input[i] << " on " << isa_name(isa);
      }
    }
  }
}

TEST(CpuExecutor, OneNanAnywhereIsReported) {
  std::vector<Op> ops = {Pool{Pool::Kind::max, square_window(2, 2, 0)}, Pool{Pool::Kind::max, square_window(3, 1, 1)},
                         ChannelMax{2}};
  for (int i = 0; i < kActivationCount; ++i) ops.emplace_back(Activate{static_cast<Activation>(i)});
  const Shape shape = {5, 2, 4};
  for (const Op& op : ops) {
    for (const Isa& isa : tested_isas()) {
      const auto plan = Variant(isa, 1).compile(one_op(shape, op), {});
      const auto executor = plan->open(1);
      for (std::size_t at = 0; at <= shape.size(); ++at) {
        std::vector<float> input(shape.size() + 1, 1);
        input[at] = at % 2 == 0 ? kNan : -kNan;
        const std::optional<int> expected = at < shape.size() ? std::optional(7) : std::nullopt;
        ASSERT_EQ(run_tensors(*executor, input.data(), 1).non_finite_layer, expected)
            << describe(op) << ", value " << at << ", " << isa_name(isa);
      }
    }
  }
}

TEST(CpuExecutor, TensorsPassInAndOutUnchangedAndAnyInfinityIsReported) {
  for (const Shape& shape : {Shape{3, 3, 19}, Shape{21, 1, 37}}) {
    for (const Isa& isa : tested_isas()) {
      const auto plan = Variant(isa, 1).compile(one_op(shape, Activate{}), {});
      const auto executor = plan->open(1);
      const std::vector<float> input = Random(1).uniform(shape.size(), -1, 1);
      EXPECT_TRUE(run_tensors(*executor, input.data(), 1).tensors[0][0].values == input) << isa_name(isa);
      for (std::size_t at = 0; at < input.size(); ++at) {
        std::vector<float> faulty = input;
        faulty[at] = std::numeric_limits<float>::infinity();
        ASSERT_EQ(run_tensors(*executor, faulty.data(), 1).non_finite_layer, 7) << at << " on " << isa_name(isa);
      }
    }
  }
}

TEST(CpuExecutor, AStemGivesTheSameFromAPictureAndFromItsPlanes) {
  const Picture picture(50, 20, PixelFormat::rgb);
  const Preprocessing preprocessing{Fit::stretch, Resampling::centres};
  Random random(1);
  const Graph graph = one_op({3, 20, 50}, reference::seeded_conv(random, 3, 8, square_window(3, 2, 1)));
  const auto plan = Variant(isa_named(""), 2).compile(graph, {});
  const auto executor = plan->open(1);
  const Tensor planes = input_tensor(picture.view, graph.input_shape(), preprocessing);
  const Response from_planes = run_tensors(*executor, planes.values.data(), 1);
  Response from_picture;
  executor->submit({1, &picture.view, nullptr, preprocessing, {}});
  executor->wait(from_picture);
  EXPECT_TRUE(from_picture.tensors[0][0].values == from_planes.tensors[0][0].values);
}

TEST(CpuExecutor, ANanInAHeadIsReported) {
  HeadFormula formula;
  formula.classes = 2;
  const Graph graph = reference::detection_graph(formula);
  const auto plan = open_device()->compile(graph, {});
  const auto executor = plan->open(1);
  const std::vector<float> input(graph.input_shape().size(), kNan);
  Response response;
  executor->submit({1, nullptr, input.data(), {}, 0.5F});
  executor->wait(response);
  EXPECT_EQ(response.non_finite_layer, graph.heads.front().layer);
}

TEST(CpuExecutor, ContextsShareAPlanAcrossThreads) {
  Graph graph = reference::random_graph(3);
  const std::vector<float> input = Random(1).uniform(graph.input_shape().size(), -1, 1);
  const auto plan = Variant(isa_named(""), 2).compile(graph, {});
  const std::vector<Tensor> expected = run_tensors(*plan->open(1), input.data(), 1).tensors[0];
  graph = Graph({1, 1, 1});  // The plan needs nothing of it.
  std::vector<std::thread> callers(3);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      const auto executor = plan->open(1);
      for (int run = 0; run < 5; ++run) {
        EXPECT_EQ(relative_error(run_tensors(*executor, input.data(), 1).tensors[0], expected), 0);
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
}

TEST(CpuExecutor, TheProfileAccountsForEveryConvolution) {
  HeadFormula formula;
  formula.classes = 2;
  const Graph graph = reference::detection_graph(formula);
  const std::vector<float> input(2 * graph.input_shape().size());
  const auto plan = open_device()->compile(graph, {});
  double flop = 0;
  for (const StepProfile& step : plan->open(2)->profile({2, nullptr, input.data()}, 3)) {
    flop += step.flop;
    EXPECT_GE(step.ms, 0) << step.operation;
    EXPECT_NE(step.kernel, "") << step.operation;
  }
  EXPECT_DOUBLE_EQ(flop, 2 * graph.flop());
}

TEST(CpuDevice, RefusesAPlanLargerThanMemoryBeforeAllocating) {
  const Graph graph = one_op({3, 8192, 8192}, Upsample{64});
  EXPECT_TRUE(mentions(error_of([&] { open_device()->compile(graph, {}); }), {"tensors", "memory"}));
}

TEST(CpuDevice, TakesEachUsableInstructionSetByName) {
  const Graph graph = one_op({3, 2, 2}, Activate{Activation::relu});
  const std::vector<float> input(graph.input_shape().size());
  CompileOptions options;
  for (const std::string& isa : usable_isas()) {
    options.isa = isa;
    const auto plan = open_device()->compile(graph, options);
    EXPECT_EQ(plan->open(1)->profile({1, nullptr, input.data()}, 1).back().kernel, isa + " elementwise");
    options.isa[0] = static_cast<char>(isa[0] - 'a' + 'A');
    EXPECT_EQ(isa_named(options.isa).kernels->name, isa);
  }
  options.isa = "mmx";
  EXPECT_TRUE(mentions(error_of([&] { open_device()->compile(graph, options); }), {"'mmx'", usable_isas().front()}));
}

TEST(CpuDevice, RefusesAnInstructionSetThatTheCpuLacks) {
  const std::vector<std::string> usable = usable_isas();
  for (const std::string isa : {"avx512", "avx2", "neon"}) {
    if (std::find(usable.begin(), usable.end(), isa) != usable.end()) continue;
    EXPECT_TRUE(mentions(error_of([&] { isa_named(isa); }), {"'" + isa + "'", usable.back()}));
  }
}

TEST(CpuDevice, UsesNoMoreThreadsThanCoresAndSaysSo) {
  std::string log;
  CompileOptions options;
  options.log = [&](Severity /*severity*/, const std::string& line) { log += line; };
  const auto threads_for = [&](int asked) {
    options.threads = asked;
    return open_device()->compile(one_op({1, 1, 1}, Activate{}), options)->threads();
  };
  EXPECT_EQ(threads_for(0), default_threads());
  EXPECT_EQ(threads_for(1), 1);
  EXPECT_EQ(log, "");
  EXPECT_EQ(threads_for(usable_cores() + 6), usable_cores());
  EXPECT_TRUE(mentions(log, {concat("not ", usable_cores() + 6)}));
}

}  // namespace
}  // namespace detector::cpu::test
