// What `export` writes must load again and compute the same, for every op and head.
#include "backends/reference/cases.h"
#include "backends/reference/reference_backend.h"
#include "base/text.h"
#include "onnx/file/parser.h"
#include "onnx/network.h"
#include "onnx/translate.h"
#include "passes/optimize.h"
#include "runtime/compare.h"
#include "support/support.h"

namespace detector::onnx {
namespace {

std::vector<Tensor> outputs_of(const Graph& graph) {
  const std::vector<float> input = Random(1).uniform(graph.input_shape().size(), -2, 2);
  const std::shared_ptr<const Plan> plan = reference::open_device()->compile(graph, {});
  return run_tensors(*plan->open(1), input.data(), 1).tensors.at(0);
}

double error_after_export(const Graph& graph, const std::string& path) {
  std::vector<std::string> names(graph.outputs.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = concat("output_", i);
  translate(optimize(graph), names, false).write(path);
  const ModelFile file = read_model_file(path);
  LoadOptions options;
  for (const ValueId output : file.outputs) options.layers.push_back(file.values[output].producer);
  Network network = load_network(path, options);
  for (const int layer : options.layers) network.graph.outputs.push_back(network.layers[layer]);
  return relative_error(outputs_of(optimize(network.graph)), outputs_of(graph));
}

TEST(RoundTrip, KeepsEveryOp) {
  const test::TempFolder folder;
  std::vector<reference::Case> cases = reference::op_cases();
  for (int seed = 0; seed < 60; ++seed) cases.push_back({concat("random graph ", seed), reference::random_graph(seed)});
  for (const reference::Case& c : cases) {
    double error = 1;
    EXPECT_EQ(test::error_of([&] { error = error_after_export(c.graph, folder.path("m.onnx")); }), "(no error)")
        << c.name;
    EXPECT_LT(error, 1e-4) << c.name;
  }
}

TEST(RoundTrip, KeepsEveryHeadOfDarknet) {
  const test::TempFolder folder;
  const ImageView picture{reinterpret_cast<const std::uint8_t*>("a few pixels, as good as any"), 3, 3};
  const auto candidates_of = [&picture](const Graph& graph) {
    const std::shared_ptr<const Plan> plan = reference::open_device()->compile(graph, {});
    const std::unique_ptr<Executor> executor = plan->open(1);
    executor->submit({1, &picture, nullptr, {}, 0.1F});
    Response response;
    executor->wait(response);
    return response.candidates.at(0);
  };
  const HeadFormula formulas[] = {{HeadKind::yolo, 3, 1.05F},
                                  {HeadKind::yolo, 1, 2, true},
                                  {HeadKind::gaussian_yolo, 1, 1.1F},
                                  {HeadKind::gaussian_yolo, 2, 1.2F, false, false, false, BoxPoint::left_top},
                                  {HeadKind::gaussian_yolo, 20, 1, false, false, false, BoxPoint::right_bottom},
                                  {HeadKind::region, 3},
                                  {HeadKind::region, 1, 1, false, true},
                                  {HeadKind::region, 3, 1, false, true, true}};
  for (const HeadFormula& formula : formulas) {
    SCOPED_TRACE(concat("formula ", &formula - formulas));
    const Graph graph = reference::detection_graph(formula);
    translate(optimize(graph), {"a", "b", "c"}, true).write(folder.path("m.onnx"));
    const Candidates expected = candidates_of(graph);
    const Candidates actual = candidates_of(load_network(folder.path("m.onnx"), {}).graph);
    ASSERT_GT(expected.boxes.size(), 100U);
    ASSERT_EQ(actual.boxes.size(), expected.boxes.size());
    for (std::size_t i = 0; i < expected.scores.size(); ++i) ASSERT_NEAR(actual.scores[i], expected.scores[i], 1e-5);
    for (std::size_t i = 0; i < expected.boxes.size(); ++i) {
      for (const auto side : {&Box::x, &Box::y, &Box::w, &Box::h})
        ASSERT_NEAR(actual.boxes[i].box.*side, expected.boxes[i].box.*side, 1e-4);
    }
  }
}

}  // namespace
}  // namespace detector::onnx
