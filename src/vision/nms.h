// From candidates to detections.
#pragma once

#include <vector>

#include "detector/types.h"
#include "graph/candidates.h"

namespace detector {

struct NmsOptions {
  NmsKind kind = NmsKind::iou;
  float beta = 0.6F;    ///< The exponent of NmsKind::diou.
  float limit = 0.45F;  ///< 0 suppresses nothing.
  bool agnostic = false;
};

float iou(const Box& a, const Box& b);

/// Darknet's suppression, class by class, in Darknet's final order. It zeroes the losers' scores in `candidates`, and
/// leaves out the boxes that keep no class.
std::vector<Detection> suppress(Candidates& candidates, const NmsOptions& options);

}  // namespace detector
