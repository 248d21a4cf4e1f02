// From one picture's candidates to its detections.
#pragma once

#include <vector>

#include "detector/context.h"
#include "graph/candidates.h"
#include "graph/network.h"

namespace detector {

/// `options` with the model's values in place of kModelDefault.
DetectOptions with_model_defaults(DetectOptions options, const ModelInfo& model);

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

/// Keeps the `most` best scores, or all for 0, and the detections that have one of them, in their order.
void keep_best(std::vector<Detection>& detections, int most);

}  // namespace detector
