// What the CUDA and OpenCL back ends must both do.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "backends/reference/cases.h"
#include "backends/reference/reference_backend.h"
#include "runtime/compare.h"

namespace detector::test {

inline std::vector<std::uint8_t> random_bytes(std::size_t count) {
  std::vector<std::uint8_t> bytes(count);
  Random random(1);
  for (std::uint8_t& value : bytes) value = static_cast<std::uint8_t>(random.integer(0, 255));
  return bytes;
}

inline void expect_head_cases(const Device& device, const CompileOptions& options) {
  const std::vector<std::uint8_t> pixels = random_bytes(std::size_t{97} * 41 * 4);
  const std::vector<ImageView> frames = {{pixels.data(), 97, 41, PixelFormat::bgra}, {pixels.data(), 18, 30}};
  for (const reference::HeadCase& head : reference::head_cases()) {
    const Graph graph = reference::detection_graph(head.formula, head.channels);
    EXPECT_LE(reference::detection_error(device, options, graph, frames, head.preprocessing, 0.2F),
              reference::case_tolerance(options.precision))
        << head.name;
  }
}

/// `detection_error` cannot judge this, as it needs a candidate to compare.
inline void expect_no_candidate_above_one(const Device& device, const CompileOptions& options) {
  const std::vector<std::uint8_t> pixels = random_bytes(std::size_t{30} * 20 * 3);
  const ImageView frame{pixels.data(), 30, 20};
  const auto plan = device.compile(reference::detection_graph({HeadKind::yolo, 5}), options);
  const auto executor = plan->open(1);
  Response response;
  for (const float threshold : {0.2F, 1.F}) {
    executor->submit({1, &frame, nullptr, {}, threshold});
    executor->wait(response);
    EXPECT_EQ(response.candidates.at(0).boxes.empty(), threshold == 1) << threshold;
  }
}

/// With two batches in flight, and one Response for all.
inline void expect_prototypes_on_request(const Device& device, const CompileOptions& options) {
  HeadFormula formula{HeadKind::distances, 2};
  formula.task = Task::segment;
  formula.extras = 5;
  const Graph graph = reference::detection_graph(formula);
  const std::size_t size = graph.input_shape().size();
  const std::vector<float> inputs = Random(1).uniform(3 * size, 0, 1);
  const std::vector<Request> requests = {{2, nullptr, inputs.data(), {}, 0.2F},
                                         {1, nullptr, &inputs[2 * size], {}, 0.2F},
                                         {2, nullptr, &inputs[size], {}, 0.2F, false},
                                         {2, nullptr, &inputs[size], {}, 0.2F}};
  const auto plan = device.compile(graph, options);
  const auto executor = plan->open(2);
  const auto judge_plan = reference::open_device()->compile(graph, {});
  const auto judge = judge_plan->open(2);
  Response actual;
  executor->submit(requests[0]);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (i + 1 < requests.size()) executor->submit(requests[i + 1]);
    executor->wait(actual);
    Response expected;
    judge->submit(requests[i]);
    judge->wait(expected);
    ASSERT_EQ(actual.candidates.size(), expected.candidates.size());
    for (std::size_t image = 0; image < actual.candidates.size(); ++image) {
      const Tensor& prototypes = actual.candidates[image].prototypes;
      EXPECT_EQ(prototypes.values.empty(), !requests[i].prototypes) << "request " << i;
      if (!requests[i].prototypes) continue;
      EXPECT_LE(relative_error(prototypes, expected.candidates[image].prototypes),
                reference::case_tolerance(options.precision))
          << "request " << i;
    }
  }
}

inline void expect_attention(const Device& device, const CompileOptions& options) {
  Random random(1);
  for (int trial = 0; trial < 12; ++trial) {
    const int heads = random.integer(1, 3);
    const int keys = random.integer(1, 20);
    const int values = random.one_of({1, 7, 16, 17, 33, 50});
    const int areas = random.integer(1, 3);
    const int first = random.integer(0, 3);
    const int stride = 2 * keys + values;
    // The last head's values end where the tensor does.
    Graph graph({first + heads * stride, areas * random.integer(1, 3), random.integer(2, 30)});
    const Attention op{
        heads, keys, values, areas, 2, {first, stride}, {first + keys, stride}, {first + 2 * keys, stride}};
    graph.add(op, {0, 0, 0});
    graph.outputs = {1, graph.add(reference::seeded_conv(random, heads * values, 4, {}), {1})};
    EXPECT_LE(reference::tensor_error(device, options, graph, 1 + trial % 3),
              reference::case_tolerance(options.precision))
        << "trial " << trial;
  }

  // Each value is its pixel's query and key too. They rise, so each query picks the last pixel, or else the first.
  constexpr int kPixels = 100;
  std::vector<float> rising(kPixels);
  for (int i = 0; i < kPixels; ++i) rising[i] = static_cast<float>(2 * i - 21);
  const auto run = [&](float scale) {
    Graph graph({1, 1, kPixels});
    graph.outputs = {graph.add(Attention{1, 1, 1, 1, scale, {}, {}, {}}, {0, 0, 0}, 3)};
    return run_tensors(*device.compile(graph, options)->open(1), rising.data(), 1);
  };
  const Response sharp = run(100);
  ASSERT_EQ(sharp.non_finite_layer, std::nullopt) << "scores far beyond FP16 and the exponential's range";
  for (int i = 0; i < kPixels; ++i) {
    EXPECT_NEAR(sharp.tensors.at(0).at(0).values.at(i), rising[i] < 0 ? rising.front() : rising.back(), 1e-3) << i;
  }
  EXPECT_EQ(run(1e36F).non_finite_layer, 3) << "scores beyond FP32";
}

}  // namespace detector::test
