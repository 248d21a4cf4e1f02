// All that is drawn on one picture.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "vision/canvas.h"
#include "vision/draw_style.h"
#include "vision/tallies.h"
#include "vision/trails.h"

namespace detector {

struct Scene {
  const std::vector<Detection>& detections;
  const std::vector<std::string>& names;       ///< One for each class.
  const std::vector<std::int64_t>& track_ids;  ///< Empty, or one for each detection.
  const Tallies& counts;
  const Trails& trails;  ///< Empty, or up to and with this frame.
  /// All that went into the tracker. They are only blurred, so that an object is hidden before it has a track.
  const std::vector<Detection>* candidates = nullptr;
};

/// Throws Error if the style's font cannot be used. Call it before a run.
void check_style(const DrawStyle& style);

void draw_scene(const Canvas& canvas, const Scene& scene, const DrawStyle& style);

}  // namespace detector
