#include "vision/places.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace detector {
namespace {

void check_point(Point p, const std::string& owner) {
  if (p.x >= 0 && p.x <= 1 && p.y >= 0 && p.y <= 1) return;
  throw Error(concat(owner, " has the point ", p.x, ",", p.y, " outside the picture"),
              "give fractions of its width and height, from 0 to 1");
}

}  // namespace

Point within_picture(Point p) {
  constexpr float kInset = 1e-4F;
  return {std::clamp(p.x, kInset, 1 - kInset), std::clamp(p.y, kInset, 1 - kInset)};
}

bool contains(const std::vector<Point>& corners, Point p) {
  bool inside = false;
  for (std::size_t i = 0; i < corners.size(); ++i) {
    const Point from = corners[i];
    const Point to = corners[(i + 1) % corners.size()];
    const bool spans = (from.y > p.y) != (to.y > p.y);
    if (spans && (offset_from(from, to, p) > 0) == (to.y > from.y)) inside = !inside;
  }
  return inside;
}

void check_line(Point from, Point to, const std::string& name) {
  check_point(from, name);
  check_point(to, name);
  if (from.x == to.x && from.y == to.y) throw Error(name + " has no length", "give two different points");
}

void check_zone(const std::vector<Point>& corners, const std::string& name) {
  constexpr float kRounding = 1e-7F;
  bool has_area = false;
  for (std::size_t i = 0; i < corners.size(); ++i) {
    check_point(corners[i], name);
    has_area = has_area || std::abs(offset_from(corners[i], corners[(i + 1) % corners.size()], corners[0])) > kRounding;
  }
  if (!has_area) throw Error(name + " has no area", "give 3 or more corners that are not in one line");
}

}  // namespace detector
