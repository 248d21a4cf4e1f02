// From one picture's candidates to its detections.
#pragma once

#include <vector>

#include "detector/context.h"
#include "graph/candidates.h"
#include "graph/network.h"

namespace detector {

/// Whether it is one of the heads whose results must be Darknet's.
inline bool is_darknet_head(HeadKind kind) {
  return kind == HeadKind::yolo || kind == HeadKind::gaussian_yolo || kind == HeadKind::region;
}

/// What a model's candidates mean, and how its framework chooses among them.
struct Postprocessor {
  Shape input;
  HeadFormula head;
  Preprocessing preprocessing;
  Postprocessing rules;

  /// For a picture of that size. `candidates` is used up, and `options` are valid and without kModelDefault. The order
  /// is Darknet's for its heads, and by descending confidence for others. A box whose mask is empty is left out.
  std::vector<Detection> run(Candidates& candidates, int width, int height, const DetectOptions& options) const;
};

/// Throws Error for one that leaves the picture or has no area.
void check_ignore_zones(const DetectOptions& options);

/// Whether its centre is in one of the ignore zones.
bool is_ignored(const Box& box, const DetectOptions& options);

/// Keeps the `most` best scores, or all for 0, and the detections that have one of them, in their order.
void keep_best(std::vector<Detection>& detections, int most);

}  // namespace detector
