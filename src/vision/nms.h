// Non-maximum suppression.
#pragma once

#include <cstddef>
#include <vector>

#include "detector/types.h"
#include "graph/candidates.h"
#include "vision/rotated_box.h"

namespace detector {

struct NmsOptions {
  NmsKind kind = NmsKind::iou;
  float beta = 0.6F;    ///< The exponent of NmsKind::diou.
  float limit = 0.45F;  ///< 0 suppresses nothing.
  bool agnostic = false;
};

float iou(const Box& a, const Box& b);

/// Whether the better of the two would suppress the other.
bool overlaps(const Box& a, const Box& b, const NmsOptions& options);

/// Darknet's suppression, class by class. It zeroes the losers' scores, and returns the places of all boxes in
/// Darknet's final order. `rotated`, unless empty, has an entry for each candidate; those then compete by ProbIoU.
std::vector<std::size_t> zero_suppressed(Candidates& candidates, const NmsOptions& options,
                                         const std::vector<RotatedBox>& rotated = {});

/// A candidate's box, with those of its classes that have a score. There may be none.
Detection detection_of(const Candidates& candidates, std::size_t box);

/// `zero_suppressed`, and then the boxes that keep a class.
std::vector<Detection> suppress(Candidates& candidates, const NmsOptions& options);

}  // namespace detector
