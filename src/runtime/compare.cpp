#include "runtime/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace detector {

constexpr double kInfinite = std::numeric_limits<double>::infinity();

double relative_error(const Tensor& actual, const Tensor& expected) {
  if (actual.shape != expected.shape || actual.values.size() != expected.values.size()) return kInfinite;
  if (expected.values.empty()) return kInfinite;
  const auto count = static_cast<double>(expected.values.size());
  double mean = 0;
  for (const float value : expected.values) mean += value / count;
  double spread = 0;
  double difference = 0;
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    spread += std::pow(expected.values[i] - mean, 2);
    difference += std::pow(double{actual.values[i]} - expected.values[i], 2);
  }
  if (!std::isfinite(difference)) return kInfinite;
  if (difference == 0) return 0;
  // A nearly constant tensor has no spread to speak of, and is judged by its size instead.
  constexpr double kLeastSpreadOfMean = 0.1;
  return std::sqrt(difference / std::max(spread, count * std::pow(kLeastSpreadOfMean * mean, 2)));
}

double relative_error(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  if (expected.empty() || actual.size() != expected.size()) return kInfinite;
  double worst = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) worst = std::max(worst, relative_error(actual[i], expected[i]));
  return worst;
}

Response run_tensors(Executor& executor, const float* inputs, int count) {
  Request request;
  request.count = count;
  request.tensors = inputs;
  executor.submit(request);
  Response response;
  executor.wait(response);
  return response;
}

}  // namespace detector
