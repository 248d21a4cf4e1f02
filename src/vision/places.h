// The geometry of lines and zones, in fractions of the picture.
#pragma once

#include <string>
#include <vector>

#include "detector/point.h"

namespace detector {

/// Positive to the right of the line, looking from `from` to `to`, and in proportion to the distance from it.
inline float offset_from(Point from, Point to, Point p) {
  return (to.x - from.x) * (p.y - from.y) - (to.y - from.y) * (p.x - from.x);
}

/// A box may reach so far outside that its centre would miss a line or a zone that ends at the picture's edge.
Point within_picture(Point p);

bool contains(const std::vector<Point>& corners, Point p);

/// Each throws an Error that starts with `name` for a point outside the picture, or a shape without length or area.
void check_line(Point from, Point to, const std::string& name);
void check_zone(const std::vector<Point>& corners, const std::string& name);

}  // namespace detector
