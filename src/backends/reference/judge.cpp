// Runs a graph on a device and on the reference, and measures the difference.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "backends/reference/cases.h"
#include "backends/reference/reference_backend.h"
#include "passes/optimize.h"
#include "runtime/compare.h"

namespace detector::reference {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();

Response run(const Plan& plan, const Request& request) {
  const std::unique_ptr<Executor> executor = plan.open(request.count);
  executor->submit(request);
  Response response;
  executor->wait(response);
  return response;
}

// Adds the number of candidates that it compared to `pairs`.
double candidates_error(const Candidates& actual, const Candidates& expected, const HeadFormula& formula,
                        float threshold, double slack, std::size_t& pairs) {
  if (actual.classes != expected.classes || actual.extra_count != expected.extra_count) return kInfinite;
  std::map<int, std::size_t> unpaired;
  for (std::size_t i = 0; i < expected.boxes.size(); ++i) unpaired[expected.boxes[i].index] = i;
  double worst = 0;
  const auto note = [&worst](double difference) {
    worst = std::isnan(difference) ? kInfinite : std::max(worst, std::abs(difference));
  };
  std::size_t changed_classes = 0;
  const auto borderline = [&](float value) { return value <= threshold + slack; };
  for (std::size_t i = 0; i < actual.boxes.size(); ++i) {
    const Candidate& ours = actual.boxes[i];
    if (i > 0 && actual.boxes[i - 1].index >= ours.index) return kInfinite;
    const auto partner = unpaired.find(ours.index);
    if (partner == unpaired.end()) {
      if (borderline(ours.objectness)) continue;
      return kInfinite;
    }
    const Candidate& theirs = expected.boxes[partner->second];
    note(ours.objectness - theirs.objectness);
    note(ours.box.x - theirs.box.x);
    note(ours.box.y - theirs.box.y);
    // A sum of distances may be near 0, so its error is judged against the input's size.
    note((ours.box.w - theirs.box.w) / (formula.kind == HeadKind::distances ? 1 : theirs.box.w));
    note((ours.box.h - theirs.box.h) / (formula.kind == HeadKind::distances ? 1 : theirs.box.h));
    for (int k = 0; k < actual.extra_count; ++k) {
      note(actual.extras[i * actual.extra_count + k] - expected.extras[partner->second * actual.extra_count + k]);
    }
    for (int k = 0; k < 4; ++k) note(ours.uncertainty[k] - theirs.uncertainty[k]);
    const float* scores = &actual.scores[i * actual.classes];
    const float* wanted = &expected.scores[partner->second * actual.classes];
    const auto note_score = [&](float a, float b) {
      if (!borderline(a) || !borderline(b)) note(a - b);
    };
    // Rounding may decide between two classes that are all but equal, so those are compared by their scores alone.
    const float* best = std::max_element(scores, scores + actual.classes);
    const float* best_wanted = std::max_element(wanted, wanted + actual.classes);
    if (formula.best_class_only && best - scores != best_wanted - wanted) {
      note_score(*best, *best_wanted);
      ++changed_classes;
    } else {
      for (int j = 0; j < actual.classes; ++j) note_score(scores[j], wanted[j]);
    }
    unpaired.erase(partner);
    ++pairs;
  }
  if (changed_classes > 1 + actual.boxes.size() / 50) return kInfinite;
  if (formula.task == Task::segment && !actual.boxes.empty())
    note(relative_error(actual.prototypes, expected.prototypes));
  for (const auto& [index, i] : unpaired) {
    if (!borderline(expected.boxes[i].objectness)) return kInfinite;
  }
  return worst;
}

}  // namespace

double tensor_error(const Device& device, const CompileOptions& options, const Graph& graph, int batch) {
  const std::shared_ptr<const Plan> plan = device.compile(optimize(graph), options);
  const std::unique_ptr<Executor> executor = plan->open(batch);
  Random random(3);
  const std::size_t values = graph.input_shape().size() * batch;
  run_tensors(*executor, random.uniform(values, -1, 1).data(), batch);
  const std::vector<float> inputs = random.uniform(values, -1, 1);
  const Response actual = run_tensors(*executor, inputs.data(), batch);
  const Response expected = run_tensors(*open_device()->compile(graph, {})->open(batch), inputs.data(), batch);
  if (actual.non_finite_layer || actual.tensors.size() != expected.tensors.size()) return kInfinite;
  double worst = 0;
  for (int image = 0; image < batch; ++image) {
    worst = std::max(worst, relative_error(actual.tensors[image], expected.tensors[image]));
  }
  return worst;
}

double detection_error(const Device& device, const CompileOptions& options, const Graph& graph,
                       const std::vector<ImageView>& frames, const Preprocessing& preprocessing, float threshold) {
  const Request request{static_cast<int>(frames.size()), frames.data(), nullptr, preprocessing, threshold};
  const Response actual = run(*device.compile(optimize(graph), options), request);
  const Response expected = run(*open_device()->compile(graph, {}), request);
  if (actual.non_finite_layer || actual.candidates.size() != frames.size()) return kInfinite;
  double worst = 0;
  std::size_t pairs = 0;
  for (std::size_t image = 0; image < frames.size(); ++image) {
    worst = std::max(worst,
                     candidates_error(actual.candidates[image], expected.candidates[image], graph.heads.at(0).formula,
                                      threshold, case_tolerance(options.precision), pairs));
  }
  if (pairs == 0) return kInfinite;
  return worst;
}

}  // namespace detector::reference
