// The figures of Ultralytics' `val`. It matches boxes as COCO does, but it reads a curve otherwise: by straight lines
// between its points, summed as trapezoids, so that even a perfect curve has an area of 0.995.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "vision/coco.h"

namespace detector {

struct ClassValidation {
  int class_id = 0;
  std::size_t truths = 0;
  std::size_t pictures = 0;                                           ///< Those that hold any of the truths.
  std::array<double, CocoScorer::kOverlaps> average_precisions = {};  ///< At an IoU of 0.5, 0.55 ... 0.95.

  // At an IoU of 0.5, as is all that follows. These three are at Validation::best_score.
  double precision = 0;
  double recall = 0;
  double f1 = 0;

  // At 1,000 evenly spaced scores from 0 to 1, and the last at as many recalls.
  std::vector<double> precisions;
  std::vector<double> recalls;
  std::vector<double> f1s;
  std::vector<double> precisions_by_recall;
};

struct Validation {
  std::vector<ClassValidation> classes;  ///< Those that have truths, by ascending id.
  double best_score = 0;                 ///< Where the classes' mean F1, smoothed over a tenth of the scores, peaks.
};

/// Ultralytics limits the boxes of a picture, and not those of a class, so make `scorer` without COCO's limit.
Validation validation_of(const CocoScorer& scorer);

}  // namespace detector
