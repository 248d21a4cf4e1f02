// The score threshold at which a class has its best F1.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "vision/precision.h"

namespace detector {

struct BestThreshold {
  double threshold = 0;  ///< As a float, it lets through just the boxes that are counted here. It has few decimals.
  std::size_t hits = 0;
  std::size_t boxes = 0;
};

/// Of equally good ones, the highest. Nothing if there is no hit. Boxes at or below `least_score` were not looked for.
std::optional<BestThreshold> best_threshold(std::vector<Outcome> outcomes, std::size_t truths, float least_score);

}  // namespace detector
