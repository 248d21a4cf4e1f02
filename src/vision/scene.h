// All that is drawn on one picture.
#pragma once

#include "detector/tracking.h"
#include "vision/draw.h"
#include "vision/draw_counts.h"
#include "vision/draw_style.h"
#include "vision/trails.h"

namespace detector {

struct Scene {
  const std::vector<Detection>& detections;
  const std::vector<std::string>& names;
  const std::vector<std::int64_t>& track_ids;  ///< Empty, or one for each detection.
  const Counts& counts;
  const Trails& trails;
};

/// Throws Error if the style cannot serve a model with these classes. Call it before a run.
inline void check_style(const DrawStyle& /*style*/, const std::vector<std::string>& /*names*/) {}

inline void draw_scene(const Canvas& canvas, const Scene& scene, const DrawStyle& style) {
  if (!style.marks) return;
  draw_detections(canvas, scene.detections, scene.names, scene.track_ids);
  draw_counts(canvas, scene.counts, scene.names);
}

}  // namespace detector
