// Detections as the lines of a label file.
#pragma once

#include <string>
#include <vector>

#include "detector/types.h"

namespace detector::io {

/// One polygon that fills to the mask: its parts and holes, joined by bridges without width.
Polygon mask_outline(const Mask& mask);

/// A line for each detection, with its best class and then, as Ultralytics' datasets have them: the box and any
/// keypoints, or a rotated box's clipped corners, or one polygon that fills to the mask.
std::string label_lines(const std::vector<Detection>& detections, bool keypoint_scores);

}  // namespace detector::io
