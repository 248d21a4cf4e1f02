// Which classes a model takes for which.
#pragma once

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "detector/types.h"
#include "vision/precision.h"

namespace detector {

/// Stands for the class of a box that matches no truth, and for what was found of a truth that no box matches.
constexpr int kNothing = -1;

/// Counts by (true class, found class).
using Confusion = std::map<std::pair<int, int>, std::size_t>;

/// Adds a picture's boxes above `score_threshold`, each with its best class. Boxes and truths are paired one to one:
/// those of the same class first, then by overlap.
void add_confusion(const std::vector<Detection>& detections, const std::vector<Truth>& truths, float iou_threshold,
                   float score_threshold, Confusion& confusion);

}  // namespace detector
