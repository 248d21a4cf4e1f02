// The back end's tensors and boxes against the reference's.
#include <array>

#include "backends/cuda/layout.h"
#include "cuda/fixture.h"
#include "engine/synthetic_image.h"
#include "graph/resize.h"
#include "passes/optimize.h"
#include "runtime/candidate_list.h"
#include "runtime/compare.h"
#include "support/gpu_checks.h"

namespace detector::cuda {
namespace {

using reference::detection_error;
using reference::detection_graph;

TEST_P(OnEachRoute, EveryOpMatchesTheReference) {
  const auto device = open_device(0);
  for (const reference::Case& c : reference::op_cases()) {
    EXPECT_LE(reference::tensor_error(*device, options(), c.graph, 2), tolerance()) << c.name;
  }
}

TEST_P(OnEachRoute, RandomGraphsMatchTheReference) {
  const auto device = open_device(0);
  for (int seed = 0; seed < 40; ++seed) {
    EXPECT_LE(reference::tensor_error(*device, options(), reference::random_graph(seed), 1 + seed % 3), tolerance())
        << "seed " << seed;
  }
}

TEST_P(OnEachRoute, EveryHeadDecodesAsOnTheHost) {
  const struct {
    const char* why;
    HeadFormula formula;
    float threshold;
  } cases[] = {{"yolo with scale_x_y", {HeadKind::yolo, 5, 1.2F}, 0.2F},
               {"new_coords, one class", {HeadKind::yolo, 1, 2, true}, 0.2F},
               {"Gaussian", {HeadKind::gaussian_yolo, 3, 1, false, false, false, BoxPoint::right_bottom}, 0.1F},
               {"region with softmax", {HeadKind::region, 4, 1, false, true}, 0.1F},
               {"region without softmax, where every box is a candidate", {HeadKind::region, 4}, 0.1F}};
  const Image first = photograph_like_image(61, 47, 1);
  const Image second = photograph_like_image(20, 33, 2);
  for (const auto& c : cases) {
    EXPECT_LE(detection_error(*open_device(0), options(), detection_graph(c.formula), {first.view(), second.view()}, {},
                              c.threshold),
              tolerance())
        << c.why;
  }
  test::expect_no_candidate_above_one(*open_device(0), options());
}

TEST_P(OnEachRoute, EveryTaskAndPreprocessingMatchesTheReference) {
  test::expect_head_cases(*open_device(0), options());
}

TEST_P(OnEachRoute, PrototypesComeWithTheirOwnBatchAndOnlyOnRequest) {
  test::expect_prototypes_on_request(*open_device(0), options());
}

TEST_F(SimulatedGpu, AttentionOfAnySizeMatchesTheReference) {
  for (const Precision precision : {Precision::fp32, Precision::fp16}) {
    test::expect_attention(*open_device(0), in(precision));
  }
  test::expect_attention(*open_device(0), in(Precision::fp16, KernelChoice::own));
}

TEST(Layout, AttentionNeedsMemoryInLineWithItsPixels) {
  Graph graph({192, 80, 80});
  graph.outputs = {graph.add(Attention{2, 32, 32, 1, 1, {0, 96}, {32, 96}, {64, 96}}, {0, 0, 0})};
  EXPECT_LT(plan_layout(graph, sizeof(float)).arena_bytes, 4 * graph.input_shape().size() * sizeof(float));
}

TEST(Records, HoldOneScoreIfOnlyTheBestClassCounts) {
  HeadFormula formula{HeadKind::yolov5, 80};
  EXPECT_EQ(record_format(detection_graph(formula)).scores, 80);
  formula.best_class_only = true;
  EXPECT_EQ(record_format(detection_graph(formula)).scores, 1);
}

TEST_P(OnEachRoute, NoCandidateIsLostHoweverManyThereAre) {
  Random random(1);
  Graph graph({3, 96, 112});
  const HeadFormula formula{HeadKind::yolo, 2};
  graph.add(reference::seeded_conv(random, 3, 3 * slot_channels(formula), Window{}), {0});
  graph.heads.push_back({graph.last(), 0, formula, {{2, 3}, {4, 5}, {6, 7}}});
  const Image picture = photograph_like_image(64, 64, 1);
  EXPECT_LE(detection_error(*open_device(0), options(), graph, {picture.view(), picture.view()}, {}, 0), tolerance());
}

TEST_P(OnEachRoute, FramesOfAnyShapeAndFormatAreResizedAsOnTheHost) {
  std::vector<std::uint8_t> bytes(200 * 90 * 4);
  Random random(1);
  for (std::uint8_t& byte : bytes) byte = random.integer(0, 255);
  const struct {
    const char* why;
    int width, height;
    PixelFormat format;
    std::size_t row_bytes;
  } cases[] = {{"the network's own size", 40, 24, PixelFormat::rgb, 0},
               {"one pixel", 1, 1, PixelFormat::rgb, 0},
               {"one row", 31, 1, PixelFormat::bgr, 0},
               {"one column", 1, 31, PixelFormat::grey, 0},
               {"larger than any before", 200, 90, PixelFormat::rgba, 0},
               {"odd row stride", 33, 50, PixelFormat::bgra, 141},
               {"a crop, tall", 9, 80, PixelFormat::rgb, 600},
               {"grey with a stride", 77, 20, PixelFormat::grey, 80}};
  for (const int channels : {3, 1, 4, 2}) {
    Graph graph({channels, 24, 40});
    graph.outputs.push_back(graph.add(Upsample{2}, {0}));
    Context actual(load(graph, GetParam().precision));
    Context expected(load(graph, Precision::fp32, "reference"));
    for (const auto& c : cases) {
      const std::size_t pixel = bytes_per_pixel(c.format);
      // No more bytes than the view covers, so that a sanitizer sees a read of the last row's slack.
      const std::size_t size = (c.height - 1) * std::max(c.row_bytes, c.width * pixel) + c.width * pixel;
      const std::vector<std::uint8_t> exact(bytes.data(), bytes.data() + size);
      const ImageView view{exact.data(), c.width, c.height, c.format, c.row_bytes};
      const std::vector<float> got = actual.forward(view).images.at(0).at(0).values;
      const std::vector<float> wanted = expected.forward(view).images.at(0).at(0).values;
      ASSERT_EQ(got.size(), wanted.size());
      for (std::size_t i = 0; i < got.size(); ++i) ASSERT_NEAR(got[i], wanted[i], tolerance() / 10) << c.why;
      EXPECT_LE(detection_error(*open_device(0), options(), detection_graph({HeadKind::yolo, 2}, channels), {view},
                                {Fit::centre}, 0.2F),
                tolerance())
          << c.why << ", letterboxed";
    }
  }
}

std::vector<float> flatten(const std::vector<Detection>& detections) {
  std::vector<float> values;
  for (const Detection& d : detections) {
    values.insert(values.end(), {d.box.x, d.box.y, d.box.w, d.box.h, d.confidence, static_cast<float>(d.class_id)});
  }
  return values;
}

TEST_P(OnEachRoute, OverlappedBatchesOfChangingSizesEqualSingleRuns) {
  const Model model = load(small_detector(), GetParam().precision);
  // Growing frames make the back end replace its buffers while a batch is in flight.
  std::vector<Image> pictures;
  for (const int side : {30, 31, 90, 20, 300, 25, 26, 700, 40, 40, 40}) {
    pictures.push_back(photograph_like_image(side, side / 2, pictures.size()));
  }
  std::vector<std::vector<ImageView>> batches;
  std::size_t next = 0;
  for (const int count : {2, 1, 3, 2, 1, 2}) {
    batches.emplace_back();
    for (int i = 0; i < count; ++i) batches.back().push_back(pictures.at(next++).view());
  }
  const auto options_of = [](std::size_t batch) { return DetectOptions{batch % 2 == 0 ? 0.25F : 0.05F}; };

  Context single(model);
  Context batched(model, 3);
  batched.submit(batches[0], options_of(0));
  for (std::size_t b = 0; b < batches.size(); ++b) {
    if (b + 1 < batches.size()) batched.submit(batches[b + 1], options_of(b + 1));
    const BatchResult result = batched.wait();
    ASSERT_EQ(result.images.size(), batches[b].size());
    for (std::size_t i = 0; i < batches[b].size(); ++i) {
      EXPECT_FALSE(result.images[i].empty());
      EXPECT_TRUE(flatten(result.images[i]) == flatten(single.detect(batches[b][i], options_of(b))))
          << "batch " << b << ", image " << i;
    }
  }
}

TEST_P(OnEachRoute, TwoBatchesOfTensorsInFlightKeepTheirOwnResults) {
  const Graph graph = optimize(small_detector());
  const auto plan = open_device(0)->compile(graph, options());
  const auto executor = plan->open(2);
  Random random(1);
  const std::array inputs = {random.uniform(2 * graph.input_shape().size(), 0, 1),
                             random.uniform(graph.input_shape().size(), 0, 1)};
  executor->submit({2, nullptr, inputs[0].data()});
  executor->submit({1, nullptr, inputs[1].data()});
  std::array<Response, 2> responses;
  for (Response& response : responses) executor->wait(response);
  ASSERT_EQ(responses[0].tensors.size(), 2U);
  ASSERT_EQ(responses[1].tensors.size(), 1U);
  const auto alone = [&](const float* input) { return run_tensors(*plan->open(1), input, 1).tensors.at(0); };
  EXPECT_EQ(relative_error(responses[0].tensors[0], alone(inputs[0].data())), 0);
  EXPECT_EQ(relative_error(responses[0].tensors[1], alone(inputs[0].data() + graph.input_shape().size())), 0);
  EXPECT_EQ(relative_error(responses[1].tensors[0], alone(inputs[1].data())), 0);
}

}  // namespace
}  // namespace detector::cuda
