// Choosing anchors for a set of boxes.
#pragma once

#include <vector>

namespace detector {

struct BoxSize {
  double width = 0;
  double height = 0;
};

struct AnchorFit {
  std::vector<BoxSize> anchors;  ///< By ascending area.
  double mean_iou = 0;           ///< Of each box with its nearest anchor.
};

/// Seeded k-means, with 1 − IoU as the distance. Sizes must be positive. There are fewer anchors than `count` if there
/// are fewer different sizes.
AnchorFit fit_anchors(const std::vector<BoxSize>& sizes, int count);

}  // namespace detector
