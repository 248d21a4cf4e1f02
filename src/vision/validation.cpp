#include "vision/validation.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace detector {
namespace {

constexpr int kAreaPoints = 101;
constexpr int kCurvePoints = 1000;

using Values = std::vector<double>;

/// Straight lines between points, and level beyond the last. Where several points share an x, the last of them holds.
struct Polyline {
  Values xs;  // Ascending.
  Values ys;
  double before_first = 0;

  double at(double x) const {
    const std::size_t next = std::upper_bound(xs.begin(), xs.end(), x) - xs.begin();
    if (next == 0) return before_first;
    if (next == xs.size()) return ys.back();
    return ys[next - 1] + (ys[next] - ys[next - 1]) * (x - xs[next - 1]) / (xs[next] - xs[next - 1]);
  }

  /// At evenly spaced places from 0 to `end`. They are multiples of the rounded step, as NumPy's are.
  Values sampled(int count, double end = 1) const {
    Values samples;
    const double step = end / (count - 1);
    for (int i = 0; i < count; ++i) samples.push_back(at(i + 1 == count ? end : i * step));
    return samples;
  }
};

/// The state after each box, from the surest on.
struct Sweep {
  Values negated_scores;
  Values recalls;
  Values precisions;
};

Sweep sweep_of(std::vector<Outcome> outcomes, std::size_t truths) {
  std::stable_sort(outcomes.begin(), outcomes.end(), [](Outcome a, Outcome b) { return a.score > b.score; });
  Sweep sweep;
  double hits = 0;
  for (const Outcome outcome : outcomes) {
    hits += outcome.hit ? 1 : 0;
    sweep.negated_scores.push_back(-outcome.score);
    sweep.recalls.push_back(hits / static_cast<double>(truths));
    sweep.precisions.push_back(hits / static_cast<double>(sweep.recalls.size()));
  }
  return sweep;
}

/// The best precision at each recall or a higher one. It falls to 0 at the last recall that was reached.
Polyline envelope_of(const Sweep& sweep) {
  if (sweep.recalls.empty()) return {};
  Polyline line = {sweep.recalls, sweep.precisions};
  line.xs.insert(line.xs.begin(), 0);
  line.ys.insert(line.ys.begin(), 1);
  line.xs.push_back(line.xs.back());
  line.ys.push_back(0);
  std::partial_sum(line.ys.rbegin(), line.ys.rend(), line.ys.rbegin(),
                   [](double a, double b) { return std::max(a, b); });
  return line;
}

double area_under(const Polyline& line) {
  const Values heights = line.sampled(kAreaPoints);
  const double sum = std::accumulate(heights.begin(), heights.end(), 0.0);
  return (sum - (heights.front() + heights.back()) / 2) / (kAreaPoints - 1);
}

void add_curves(const Sweep& sweep, ClassValidation& row) {
  const double without_boxes = sweep.precisions.empty() ? 0 : 1;
  row.precisions = Polyline{sweep.negated_scores, sweep.precisions, without_boxes}.sampled(kCurvePoints, -1);
  row.recalls = Polyline{sweep.negated_scores, sweep.recalls}.sampled(kCurvePoints, -1);
  for (int i = 0; i < kCurvePoints; ++i) {
    const double sum = row.precisions[i] + row.recalls[i];
    row.f1s.push_back(sum > 0 ? 2 * row.precisions[i] * row.recalls[i] / sum : 0);
  }
  row.precisions_by_recall = envelope_of(sweep).sampled(kCurvePoints);
}

int best_point(const std::vector<ClassValidation>& classes) {
  constexpr int kReach = kCurvePoints / 20;
  Values sums(kCurvePoints);
  Values smoothed(kCurvePoints);
  for (int i = 0; i < kCurvePoints; ++i) {
    for (const ClassValidation& row : classes) sums[i] += row.f1s[i];
  }
  for (int i = 0; i < kCurvePoints; ++i) {
    for (int near = i - kReach; near <= i + kReach; ++near) smoothed[i] += sums[std::clamp(near, 0, kCurvePoints - 1)];
  }
  return static_cast<int>(std::max_element(smoothed.begin(), smoothed.end()) - smoothed.begin());
}

}  // namespace

Validation validation_of(const CocoScorer& scorer) {
  Validation validation;
  for (int class_id = 0; class_id < scorer.class_count(); ++class_id) {
    ClassValidation row;
    row.class_id = class_id;
    row.truths = scorer.truths(class_id);
    row.pictures = scorer.pictures(class_id);
    if (row.truths == 0) continue;
    for (int overlap = 0; overlap < CocoScorer::kOverlaps; ++overlap) {
      const Sweep sweep = sweep_of(scorer.outcomes(class_id, overlap), row.truths);
      row.average_precisions[overlap] = area_under(envelope_of(sweep));
      if (overlap == 0) add_curves(sweep, row);
    }
    validation.classes.push_back(std::move(row));
  }

  const int best = best_point(validation.classes);
  validation.best_score = best / (kCurvePoints - 1.0);
  for (ClassValidation& row : validation.classes) {
    row.precision = row.precisions[best];
    row.recall = row.recalls[best];
    row.f1 = row.f1s[best];
  }
  return validation;
}

}  // namespace detector
