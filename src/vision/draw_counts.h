// Counting lines, zones and their figures on a picture.
#pragma once

#include <string>
#include <vector>

#include "detector/tracking.h"
#include "vision/canvas.h"

namespace detector {

/// Each line has an arrow that points forward. `names` has one for each class; hidden classes are left out.
void draw_counts(const Canvas& canvas, const Counts& counts, const std::vector<std::string>& names);

}  // namespace detector
