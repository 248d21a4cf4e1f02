// Rotated boxes, and their overlap by ProbIoU (Murrugarra-Llerena and others, "Gaussian Bounding Boxes").
#pragma once

#include <vector>

#include "detector/types.h"

namespace detector {

/// In pixels, since an angle needs one unit on both axes.
struct RotatedBox {
  Box box;          ///< Its size is along its own axes.
  float angle = 0;  ///< In radians, clockwise on the screen.
};

/// Clockwise on the screen, from the corner that is the top left one at an angle of 0.
std::vector<Point> corners_of(const RotatedBox& rotated);

/// The upright box around one or more points.
Box box_around(const std::vector<Point>& points);

/// Of those rectangles around two others that lie along one of them or along the line between their centres, the
/// smallest. All have their corners in order, and in pixels.
std::vector<Point> rectangle_around(const std::vector<Point>& a, const std::vector<Point>& b);

/// The IoU of those parts of two convex polygons that lie within `window`. Their corners are clockwise on the screen.
float iou_within(const std::vector<Point>& a, const std::vector<Point>& b, const Box& window);

/// The mean and the covariance of a point that is drawn evenly from a box.
struct BoxGaussian {
  double x = 0;
  double y = 0;
  double xx = 0;
  double yy = 0;
  double xy = 0;
  double determinant = 0;
};

BoxGaussian gaussian_of(const RotatedBox& rotated);

/// 1 less the Hellinger distance: 1 for equal boxes, and towards 0 for distant ones.
float prob_iou(const BoxGaussian& a, const BoxGaussian& b);

/// An upright box. If the ProbIoU of two Gaussians exceeds `limit`, which is above 0, then theirs overlap.
Box prob_iou_reach(const BoxGaussian& gaussian, float limit);

}  // namespace detector
