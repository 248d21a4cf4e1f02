// The kernels against the reference.
#include <cmath>
#include <thread>

#include "backends/reference/reference_backend.h"
#include "opencl/spy.h"
#include "runtime/compare.h"
#include "support/gpu_checks.h"

namespace detector::opencl {
namespace {

using reference::case_tolerance;
using reference::tensor_error;

class Results : public OpenClTest {
 protected:
  void expect_agreement(Precision precision, int first_seed, int seeds) const {
    const std::unique_ptr<Device> device = open();
    for (const reference::Case& op : reference::op_cases()) {
      EXPECT_LT(tensor_error(*device, {precision}, op.graph, 2), case_tolerance(precision)) << op.name;
    }
    for (int seed = first_seed; seed < first_seed + seeds; ++seed) {
      EXPECT_LT(tensor_error(*device, {precision}, reference::random_graph(seed), 1 + seed % 3),
                case_tolerance(precision))
          << "seed " << seed;
    }
  }
};

TEST_F(Results, DirectInFloat) { expect_agreement(Precision::fp32, 0, 20); }

TEST_F(Results, DirectInHalf) { expect_agreement(Precision::fp16, 20, 10); }

TEST_F(Results, TiledInFloatWithShortLaunchesAndCopies) {
  spy->tiled_is_faster = true;
  settings.launch_ms = 0.1;
  settings.map = false;
  expect_agreement(Precision::fp32, 30, 10);
}

TEST_F(Results, TiledInHalf) {
  spy->tiled_is_faster = true;
  expect_agreement(Precision::fp16, 40, 5);
}

// Small enough for Oclgrind, which tests/checks/check_opencl.sh runs it under: it finds races that a CPU device hides.
TEST_F(Results, EveryKernelOnATinyGraph) {
  Random random(1);
  spy->item_ns = 100'000;  // A slow device is timed on little work.
  Graph graph({3, 4, 6});
  const auto conv = [&](NodeId input, int filters, int size, int groups) {
    const Window window = square_window(size, 1, size / 2);
    return graph.add(reference::seeded_conv(random, graph.shape(input).c, filters, window, groups, Activation::mish),
                     {input});
  };
  const NodeId stem = conv(0, 18, 3, 1);
  const NodeId grouped = conv(conv(stem, 18, 3, 18), 18, 1, 9);
  const NodeId joined = graph.add(Concat{}, {graph.add(Slice{3, 6}, {grouped}), 0, stem});
  const NodeId sum = graph.add(Add{}, {stem, joined, graph.add(Multiply{}, {grouped, stem})});
  const NodeId pooled = graph.add(Pool{Pool::Kind::max, square_window(3, 2, 1)}, {sum});
  const NodeId shuffled = graph.add(Shuffle{ShuffleKind::space_to_depth, 2}, {graph.add(Upsample{2}, {pooled})});
  const NodeId few = graph.add(ChannelMax{5}, {shuffled});
  const NodeId attended = graph.add(Attention{3, 5, 3, 2, 1, {1, 5}, {0, 6}, {0, 3}}, {stem, grouped, sum});
  graph.outputs = {joined, attended, graph.add(Softmax{2, 1}, {few}),
                   graph.add(NormalizeChannels{NormalizeChannels::Kind::exp}, {few})};
  Graph detector({3, 4, 6});
  HeadFormula formula{HeadKind::distances, 3};
  formula.task = Task::segment;
  formula.extras = 3;
  detector.heads = {
      {detector.add(reference::seeded_conv(random, 3, slot_channels(formula), {}), {0}), 0, formula, {{1, 1}}}};
  detector.prototypes = 0;
  const std::vector<std::uint8_t> pixels = test::random_bytes(std::size_t{60} * 40 * 4);
  const std::vector<ImageView> frames = {{pixels.data(), 3, 5}, {pixels.data(), 60, 40, PixelFormat::rgba}};
  for (const bool tiled : {false, true}) {
    spy->tiled_is_faster = tiled;
    const Precision precision = tiled ? Precision::fp16 : Precision::fp32;
    const std::unique_ptr<Device> device = open();
    EXPECT_LT(tensor_error(*device, {precision}, graph, 2), case_tolerance(precision)) << tiled;
    EXPECT_LT(reference::detection_error(*device, {precision}, detector, frames, {Fit::centre}, 0.2F),
              case_tolerance(precision))
        << tiled;
  }
}

TEST_F(Results, FramesBecomeCandidates) {
  const std::vector<std::uint8_t> pixels = test::random_bytes(std::size_t{50} * 40 * 4);
  const std::vector<ImageView> frames = {{pixels.data(), 50, 40, PixelFormat::bgra},
                                         {pixels.data(), 9, 31, PixelFormat::rgb, 64}};
  const std::unique_ptr<Device> device = open();
  for (const int channels : {1, 2, 3, 4}) {
    const Graph graph = reference::detection_graph({HeadKind::yolo, 5, 1.2F}, channels);
    EXPECT_LT(reference::detection_error(*device, {}, graph, frames, darknet_preprocessing(channels == 1), 0.2F), 1e-4)
        << channels;
  }
}

TEST_F(Results, PicturesOfAnySizeAndFormatAreResizedAsOnTheHost) {
  hardware.allocation_bytes = 200'000;
  const std::vector<std::uint8_t> bytes = test::random_bytes(std::size_t{400} * 300 * 4);
  const std::vector<ImageView> frames = {
      {bytes.data(), 40, 24, PixelFormat::rgb},        // The network's own size.
      {bytes.data(), 1, 1, PixelFormat::rgb},          // Every tap is the same.
      {bytes.data(), 31, 1, PixelFormat::bgr},         // One row.
      {bytes.data(), 1, 31, PixelFormat::grey},        // One column.
      {bytes.data(), 33, 50, PixelFormat::bgra, 141},  // An odd stride.
      {bytes.data(), 9, 300, PixelFormat::rgb, 600},   // Rows are left out.
      {bytes.data(), 80, 48, PixelFormat::rgba},       // It fills its room exactly.
      {bytes.data(), 400, 300, PixelFormat::rgba},     // Beyond the device's limit; columns are left out too.
      {bytes.data(), 533, 300, PixelFormat::bgr},     {bytes.data(), 1600, 300, PixelFormat::grey}};
  const std::unique_ptr<Device> device = open();
  for (const int channels : {1, 2, 3, 4}) {
    Graph graph({channels, 24, 40});
    graph.outputs = {0};
    const auto plan = device->compile(graph, {});
    const auto executor = plan->open(2);
    for (const Preprocessing& how :
         {Preprocessing{}, Preprocessing{Fit::centre}, Preprocessing{Fit::stretch, Resampling::centres},
          Preprocessing{Fit::top_left, Resampling::centres, true, 200, 114}}) {
      for (std::size_t first = 0; first < frames.size(); first += 2) {
        Response response;
        executor->submit({2, &frames[first], nullptr, how});
        executor->wait(response);
        for (std::size_t i = 0; i < 2; ++i) {
          EXPECT_LT(
              relative_error(response.tensors.at(i).at(0), input_tensor(frames[first + i], graph.input_shape(), how)),
              1e-5)
              << "picture " << first + i << ", " << channels << " channels";
        }
      }
    }
  }
}

TEST_F(Results, EveryHeadIsDecodedWhetherMappedOrCopied) {
  for (const bool map : {true, false}) {
    settings.map = map;
    const std::unique_ptr<Device> device = open();
    test::expect_head_cases(*device, {map ? Precision::fp32 : Precision::fp16});
    test::expect_prototypes_on_request(*device, {});
  }
}

TEST_F(Results, DarknetsRarerHeadsAreDecodedAsOnTheHost) {
  const struct {
    const char* why;
    HeadFormula formula;
    float threshold;
  } cases[] = {
      {"a box from its far corner", {HeadKind::gaussian_yolo, 3, 1, false, false, false, BoxPoint::right_bottom}, 0.1F},
      {"region without softmax, where every box is a candidate", {HeadKind::region, 4}, 0.1F},
      {"region that drops unsure boxes", {HeadKind::region, 4, 1, false, true, true}, 0.1F},
      {"the best class behind a softmax",
       {HeadKind::region, 4, 1, false, true, false, BoxPoint::centre, 1, true},
       0.1F},
      {"every box", {HeadKind::yolo, 1}, 0}};
  settings.launch_ms = 0.001;
  const std::vector<std::uint8_t> pixels = test::random_bytes(std::size_t{30} * 20 * 3);
  const std::unique_ptr<Device> device = open();
  for (const auto& c : cases) {
    EXPECT_LT(reference::detection_error(*device, {}, reference::detection_graph(c.formula),
                                         {{pixels.data(), 30, 20}, {pixels.data(), 20, 30}}, {}, c.threshold),
              1e-4)
        << c.why;
  }
  test::expect_no_candidate_above_one(*device, {});
}

TEST_F(Results, AttentionOfAnySizeMatchesTheReference) {
  settings.launch_ms = 0.1;
  const std::unique_ptr<Device> device = open();
  for (const Precision precision : {Precision::fp32, Precision::fp16}) test::expect_attention(*device, {precision});
}

TEST_F(Results, TheFirstLayerToOverflowIsNamedAndTheNextRunIsClean) {
  Graph graph({4, 3, 3});
  for (int layer = 0; layer < 4; ++layer) {
    graph.add(Affine{std::vector<float>(4, 100), std::vector<float>(4, 0)}, {layer}, layer);
  }
  graph.outputs = {graph.last()};
  const std::unique_ptr<Device> device = open();
  const auto half = device->compile(graph, {Precision::fp16});
  const auto executor = half->open(1);
  const auto first_bad = [&](float value) {
    return run_tensors(*executor, std::vector<float>(36, value).data(), 1).non_finite_layer;
  };
  EXPECT_EQ(first_bad(1), 2);
  EXPECT_EQ(first_bad(0), std::nullopt);
  EXPECT_EQ(first_bad(NAN), -1);

  Graph heavy({4, 1, 1});
  heavy.outputs = {
      heavy.add(Conv{1, 1, {}, std::vector<float>(4, 1e5F), std::vector<float>{1}, std::vector<float>{0}}, {0}, 7)};
  EXPECT_TRUE(test::mentions(test::error_of([&] { device->compile(heavy, {Precision::fp16}); }), {"layer 7", "fp32"}));
}

TEST_F(Results, ThreadsShareAPlanAndOverlapPartialBatches) {
  const Graph graph = chain(2);
  const std::size_t size = graph.input_shape().size();
  const auto plan = open()->compile(graph, {});
  const auto judge = reference::open_device()->compile(graph, {});
  const auto work = [&](int seed) {
    const auto executor = plan->open(3);
    const std::vector<float> inputs = Random(seed).uniform(3 * size, -1, 1);
    const Response expected = run_tensors(*judge->open(3), inputs.data(), 3);
    // Request i holds the images from i % 3 on.
    const auto submit = [&](int i) { executor->submit({3 - i % 3, nullptr, inputs.data() + i % 3 * size}); };
    submit(0);
    Response response;
    for (int i = 0; i < 7; ++i) {
      submit(i + 1);  // The last is never waited for.
      executor->wait(response);
      ASSERT_EQ(response.tensors.size(), 3U - i % 3);
      for (int image = i % 3; image < 3; ++image) {
        EXPECT_LT(relative_error(response.tensors[image - i % 3], expected.tensors[image]), 1e-4) << i;
      }
    }
  };
  std::thread other(work, 1);
  work(2);
  other.join();
}

}  // namespace
}  // namespace detector::opencl
