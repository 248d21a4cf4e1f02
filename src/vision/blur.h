// Making a part of a picture unrecognisable.
#pragma once

#include "vision/canvas.h"

namespace detector {

/// Replaces the box, and a margin around it, with a smooth blend of at most 5 by 5 coarse averages.
void blur_box(const Canvas& canvas, const Box& box);

}  // namespace detector
