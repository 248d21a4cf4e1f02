#include "vision/best_threshold.h"

#include <algorithm>
#include <cmath>

namespace detector {
namespace {

// A box must exceed the threshold, so `dropped` itself would do, and `kept` would not.
double round_number_between(float dropped, float kept) {
  constexpr int kMostDecimals = 8;
  const double middle = (static_cast<double>(dropped) + kept) / 2;
  for (int decimals = 2; decimals <= kMostDecimals; ++decimals) {
    const double scale = std::pow(10, decimals);
    const double rounded = std::round(middle * scale) / scale;
    if (static_cast<float>(rounded) >= dropped && static_cast<float>(rounded) < kept) return rounded;
  }
  return dropped;
}

}  // namespace

std::optional<BestThreshold> best_threshold(std::vector<Outcome> outcomes, std::size_t truths, float least_score) {
  std::sort(outcomes.begin(), outcomes.end(), [](Outcome a, Outcome b) { return a.score > b.score; });
  BestThreshold best;
  std::size_t hits = 0;
  const auto score_after = [&](std::size_t boxes) {
    return boxes < outcomes.size() ? outcomes[boxes].score : least_score;
  };
  for (std::size_t boxes = 1; boxes <= outcomes.size(); ++boxes) {
    hits += outcomes[boxes - 1].hit ? 1 : 0;
    // F1 is 2 hits / (boxes + truths). No threshold parts boxes of equal score.
    const bool better = hits * (best.boxes + truths) > best.hits * (boxes + truths);
    if (better && score_after(boxes) < outcomes[boxes - 1].score) best = {0, hits, boxes};
  }
  if (best.hits == 0) return std::nullopt;
  best.threshold = round_number_between(score_after(best.boxes), outcomes[best.boxes - 1].score);
  return best;
}

}  // namespace detector
