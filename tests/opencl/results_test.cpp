// The kernels against the reference.
#include <cmath>
#include <thread>

#include "backends/reference/reference_backend.h"
#include "opencl/spy.h"
#include "runtime/compare.h"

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
  graph.outputs = {joined, graph.add(Softmax{2, 1}, {few}),
                   graph.add(NormalizeChannels{NormalizeChannels::Kind::exp}, {few})};
  for (const bool tiled : {false, true}) {
    spy->tiled_is_faster = tiled;
    const Precision precision = tiled ? Precision::fp16 : Precision::fp32;
    EXPECT_LT(tensor_error(*open(), {precision}, graph, 2), case_tolerance(precision)) << tiled;
  }
}

TEST_F(Results, FramesBecomeCandidates) {
  std::vector<std::uint8_t> pixels(std::size_t{50} * 40 * 4);
  Random random(1);
  for (std::uint8_t& value : pixels) value = static_cast<std::uint8_t>(random.integer(0, 255));
  const std::vector<ImageView> frames = {{pixels.data(), 50, 40, PixelFormat::bgra},
                                         {pixels.data(), 9, 31, PixelFormat::rgb, 64}};
  const std::unique_ptr<Device> device = open();
  for (const int channels : {1, 2, 3, 4}) {
    const Graph graph = reference::detection_graph({HeadKind::yolo, 5, 1.2F}, channels);
    EXPECT_LT(reference::detection_error(*device, {}, graph, frames, darknet_preprocessing(channels == 1), 0.2F), 1e-4)
        << channels;
  }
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
