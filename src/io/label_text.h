// Detections as the lines of a label file.
#pragma once

#include <string>
#include <vector>

#include "detector/types.h"
#include "vision/box_tree.h"

namespace detector::io {

/// One polygon that fills to the mask: its parts and holes, joined by bridges without width.
Polygon mask_outline(const Mask& mask);

/// That of the mask, or a rotated box's corners. Empty for other detections.
Polygon outline_of(const Detection& detection);

/// Moved onto the picture, if it lies outside.
Point clipped(Point point);
Edges clipped_edges(const Box& box);

/// Whether a part of its box lies on the picture.
bool is_on_picture(const Detection& detection);

/// COCO's flag, which labelling tools also want in YOLO's labels: 2 for visible, 0 for not labelled.
int visibility_of(const Keypoint& point);

/// A line for each detection, with its best class and then, as Ultralytics' datasets have them: the box and any
/// keypoints, or a rotated box's corners, or one polygon that fills to the mask. With `clip`, all end at the picture's
/// edge, since Ultralytics drops a picture whose label reaches outside it.
std::string label_lines(const std::vector<Detection>& detections, bool keypoint_scores, bool clip = true);

/// The same for labelling tools: clipped, with six decimals for a box, and with each keypoint's `visibility_of`.
std::string dataset_label_lines(const std::vector<Detection>& detections);

}  // namespace detector::io
