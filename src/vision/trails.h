// Where each track has been.
#pragma once

#include <cstdint>
#include <vector>

#include "detector/types.h"
#include "vision/draw_style.h"

namespace detector {

/// A plain value, so that a copy can go to another thread.
class Trails {
 public:
  /// Takes each tracked frame in turn.
  void follow(const std::vector<Detection>& /*detections*/, const std::vector<std::int64_t>& /*ids*/,
              const DrawStyle& /*style*/) {}
};

}  // namespace detector
