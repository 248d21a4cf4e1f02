// The labels of a scene's boxes.
#pragma once

#include <vector>

#include "vision/lettering.h"
#include "vision/scene.h"

namespace detector {

struct Label {
  std::size_t index = 0;  ///< Of its detection.
  Caption caption;
  Rect plate;
};

/// Each has the longest wording that fits its box and has a free place. No label covers another, a small box or one of
/// the `reserved` places. Some boxes may get none.
std::vector<Label> lay_out_labels(const Canvas& canvas, const Scene& scene, const DrawStyle& style,
                                  const std::vector<Rect>& reserved = {});

}  // namespace detector
