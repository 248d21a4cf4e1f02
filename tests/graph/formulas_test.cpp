// The reference and the shared formulas judge everything else, so they are held to values worked out on paper.
#include <cmath>
#include <set>

#include "backends/reference/cases.h"
#include "backends/reference/evaluate.h"
#include "backends/reference/reference_backend.h"
#include "graph/fingerprint.h"
#include "graph/resize.h"
#include "runtime/compare.h"
#include "support/support.h"

namespace detector {
namespace {

using Values = std::vector<float>;

TEST(Reference, GivesKnownValues) {
  const Tensor square{{1, 2, 2}, {1, 2, 3, 4}};
  const Tensor column{{4, 1, 1}, {1, -2, 3, 0}};
  const WindowAxis lopsided{2, 1, 0, 1};
  const struct {
    const char* why;
    Tensor input;
    Op op;
    Values expected;
  } rows[] = {
      {"cross-correlation with a zero border, then scale and bias",
       square,
       Conv{1, 1, square_window(3, 1, 1), Values{1, 0, 0, 0, 0, 10, 0, 0, 0}, Values{2}, Values{1}},
       {41, 1, 81, 3}},
      {"groups", column, Conv{2, 2, {}, Values{1, 1, 2, 5}, Values{1, 1}, Values{0, 0}, Activation::leaky}, {-0.1F, 6}},
      {"cells outside are skipped", square, Pool{Pool::Kind::mean, {lopsided, lopsided}}, {2.5F, 3, 3.5F, 4}},
      {"channels are strided", column, ChannelMax{2}, {3, 0}},
      {"relu shares", column, NormalizeChannels{NormalizeChannels::Kind::relu, 1}, {0.2F, 0, 0.6F, 0}},
      {"softmax by group", square, Softmax{2, 1 / std::log(3.F)}, {0.25F, 0.75F, 0.25F, 0.75F}},
      {"phases become channels",
       {{2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}},
       Shuffle{ShuffleKind::space_to_depth, 2},
       {1, 5, 2, 6, 3, 7, 4, 8}},
      {"and back",
       {{8, 1, 1}, {1, 5, 2, 6, 3, 7, 4, 8}},
       Shuffle{ShuffleKind::depth_to_space, 2},
       {1, 2, 3, 4, 5, 6, 7, 8}},
      {"channels last", {{2, 1, 3}, {1, 2, 3, 4, 5, 6}}, Shuffle{ShuffleKind::channels_last, 1}, {1, 4, 2, 5, 3, 6}},
  };
  for (const auto& row : rows) {
    Graph graph(row.input.shape);
    graph.add(row.op, {0});
    const Tensor actual = reference::evaluate(graph.nodes[1], {row.input});
    EXPECT_LT(relative_error(actual, {graph.shape(1), row.expected}), 1e-6) << row.why;
  }
}

TEST(Activation, KeepsNanAndStaysFiniteFarOut) {
  for (int index = 0; index < kActivationCount; ++index) {
    const auto activation = static_cast<Activation>(index);
    EXPECT_TRUE(std::isnan(activate(activation, NAN))) << name_of(activation);
    for (const float x : {-1e4F, -100.F, 50.F, 1e4F})
      EXPECT_TRUE(std::isfinite(activate(activation, x))) << name_of(activation);
  }
  for (int x = -25; x <= 25; ++x) EXPECT_NEAR(mish<double>(x), x * std::tanh(std::log1p(std::exp(x))), 1e-9);
}

TEST(Resize, AlignsCornersAndLetterboxesOnGrey) {
  const std::uint8_t ramp[] = {0, 255};
  const ImageView image{ramp, 2, 1, PixelFormat::grey};
  EXPECT_EQ(input_tensor(image, {1, 1, 5}, {}).values, (Values{0, 0.25F, 0.5F, 0.75F, 1}));
  EXPECT_EQ(input_tensor(image, {1, 3, 2}, {Fit::centre}).values, (Values{0.5F, 0.5F, 0, 1, 0.5F, 0.5F}));
  const std::uint8_t red[] = {0, 0, 255};
  EXPECT_EQ(input_tensor({red, 1, 1, PixelFormat::bgr}, {3, 1, 1}, {}).values, (Values{1, 0, 0}));
  EXPECT_EQ(input_tensor({red, 1, 1, PixelFormat::bgr}, {1, 1, 1}, {}).values, Values{76.F / 255});
}

TEST(Resize, TheLastRowIsTheSourcesLastAtEveryHeight) {
  for (int height = 1; height < 1200; ++height) EXPECT_EQ(resize_tap(415, height, 416).first, height - 1);
}

TEST(Resize, UndoingALetterboxGivesFractionsOfThePicture) {
  const Shape input{3, 100, 100};
  const Box box = undo_placement({0.5F, 0.25F, 1, 0.5F}, place_picture(400, 200, input, {Fit::centre}), input);
  EXPECT_EQ((Values{box.x, box.y, box.w, box.h}), (Values{0.5F, 0, 1, 1}));
  EXPECT_EQ(place_picture(10000, 1, input, {Fit::centre}).height, 1);
}

TEST(Decoding, FollowsTheHeadsFormula) {
  const float ln2 = std::log(2.F);
  const HeadDecoder decoder{{0, 0, {HeadKind::yolo, 2}, {{10, 20}}}, {3, 80, 160}, {7, 1, 2}, 5};
  Values cells{0, 0, 0, 0, -9, 9, 9, /* the second cell: */ 0, 0, ln2, 0, 0, 20, -1};
  Candidates found{2};
  ASSERT_TRUE(decoder.decode({cells.data(), 7, 1}, 0.25F, found));
  ASSERT_EQ(found.boxes.size(), 1U);
  const Box box = found.boxes[0].box;
  EXPECT_EQ(found.boxes[0].index, 6);
  EXPECT_LT(relative_error({{4, 1, 1}, {box.x, box.y, box.w, box.h}}, {{4, 1, 1}, {0.75F, 0.5F, 0.125F, 0.25F}}), 1e-6);
  EXPECT_EQ(found.scores, (Values{0.5F, 0}));
  cells[4] = NAN;
  EXPECT_FALSE(decoder.decode({cells.data(), 7, 1}, 0.25F, found));
}

TEST(RelativeError, CannotPassWhatIsWrong) {
  const Tensor expected{{2, 1, 1}, {-1, 1}};
  EXPECT_NEAR(relative_error({{2, 1, 1}, {-1.1F, 1.1F}}, expected), 0.1, 1e-6);
  EXPECT_EQ(relative_error({{2, 1, 1}, {-1, NAN}}, expected), INFINITY);
  EXPECT_EQ(relative_error({{1, 2, 1}, {-1, 1}}, expected), INFINITY);
  EXPECT_EQ(relative_error(Tensor{}, Tensor{}), INFINITY);
  EXPECT_EQ(relative_error(std::vector<Tensor>{}, std::vector<Tensor>{}), INFINITY);
}

TEST(DetectionError, CannotPassOnNoBoxes) {
  const std::vector<std::uint8_t> grey(std::size_t{30} * 20 * 3, 128);
  const auto error = [&](float threshold) {
    return reference::detection_error(*reference::open_device(), {}, reference::detection_graph({HeadKind::yolo, 5}),
                                      {{grey.data(), 30, 20}}, {}, threshold);
  };
  EXPECT_LT(error(0.1F), 1e-5);
  EXPECT_EQ(error(1), INFINITY);
}

TEST(TensorError, CannotPassOnNoOutputs) {
  Graph graph = reference::op_cases().front().graph;
  EXPECT_LT(reference::tensor_error(*reference::open_device(), {}, graph), 1e-5);
  graph.outputs.clear();
  EXPECT_EQ(reference::tensor_error(*reference::open_device(), {}, graph), INFINITY);
}

TEST(Fingerprint, TellsGraphsAndWeightsApart) {
  std::set<std::string> seen;
  const std::vector<reference::Case> cases = reference::op_cases();
  for (const reference::Case& row : cases) seen.insert(fingerprint(row.graph));
  EXPECT_EQ(seen.size(), cases.size());
  Graph changed = cases[0].graph;
  EXPECT_EQ(fingerprint(changed), fingerprint(cases[0].graph));
  LazyFloats& weights = std::get<Conv>(changed.nodes[1].op).weights;
  const Floats stored = weights.read();
  Values values(stored.begin(), stored.end());
  values.back() = std::nextafter(values.back(), 9.F);
  weights = values;
  EXPECT_NE(fingerprint(changed), fingerprint(cases[0].graph));
}

}  // namespace
}  // namespace detector
