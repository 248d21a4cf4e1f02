#include "vision/rotated_box.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "vision/box_tree.h"

namespace detector {
namespace {

// Above 0 if `point` is to the right of the line from `from` to `to`, on the screen.
double side_of(Point from, Point to, Point point) {
  return (1.0 * to.x - from.x) * (1.0 * point.y - from.y) - (1.0 * to.y - from.y) * (1.0 * point.x - from.x);
}

double area_of(const std::vector<Point>& polygon) {
  double twice = 0;
  for (std::size_t i = 2; i < polygon.size(); ++i) twice += side_of(polygon[0], polygon[i - 1], polygon[i]);
  return twice / 2;
}

// Sutherland and Hodgman's clipping.
std::vector<Point> intersection(std::vector<Point> polygon, const std::vector<Point>& convex) {
  for (std::size_t edge = 0; edge < convex.size(); ++edge) {
    const auto depth = [&](Point point) { return side_of(convex[edge], convex[(edge + 1) % convex.size()], point); };
    std::vector<Point> kept;
    for (std::size_t i = 0; i < polygon.size(); ++i) {
      const Point from = polygon[i];
      const Point to = polygon[(i + 1) % polygon.size()];
      if (depth(from) >= 0) kept.push_back(from);
      if ((depth(from) >= 0) == (depth(to) >= 0)) continue;
      const auto share = static_cast<float>(depth(from) / (depth(from) - depth(to)));
      kept.push_back({from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)});
    }
    polygon = std::move(kept);
  }
  return polygon;
}

std::vector<Point> turned(std::vector<Point> points, float angle) {
  const float cosine = std::cos(angle);
  const float sine = std::sin(angle);
  for (Point& point : points) point = {point.x * cosine - point.y * sine, point.x * sine + point.y * cosine};
  return points;
}

float direction(Point from, Point to) { return std::atan2(to.y - from.y, to.x - from.x); }

}  // namespace

std::vector<Point> corners_of(const RotatedBox& rotated) {
  const Box& box = rotated.box;
  const float cosine = std::cos(rotated.angle);
  const float sine = std::sin(rotated.angle);
  const auto corner = [&](float along, float across) {
    along *= std::abs(box.w) / 2;
    across *= std::abs(box.h) / 2;
    return Point{box.x + along * cosine - across * sine, box.y + along * sine + across * cosine};
  };
  return {corner(-1, -1), corner(1, -1), corner(1, 1), corner(-1, 1)};
}

Box box_around(const std::vector<Point>& points) {
  const auto edges_at = [](Point p) { return Edges{p.x, p.y, p.x, p.y}; };
  Edges around = edges_at(points.front());
  for (const Point point : points) around = enclose(around, edges_at(point));
  return box_of(around);
}

std::vector<Point> rectangle_around(const std::vector<Point>& a, const std::vector<Point>& b) {
  std::vector<Point> all = a;
  all.insert(all.end(), b.begin(), b.end());
  const Box first = box_around(a);
  const Box second = box_around(b);
  std::vector<Point> smallest;
  for (const float angle :
       {direction(a[0], a[1]), direction(b[0], b[1]), direction({first.x, first.y}, {second.x, second.y})}) {
    std::vector<Point> around = turned(corners_of({box_around(turned(all, -angle)), 0}), angle);
    if (smallest.empty() || area_of(around) < area_of(smallest)) smallest = std::move(around);
  }
  return smallest;
}

float iou_within(const std::vector<Point>& a, const std::vector<Point>& b, const Box& window) {
  if (!(window.w > 0 && window.h > 0 && area_of(b) > 0)) return 0;
  const std::vector<Point> frame = corners_of({window, 0});
  const std::vector<Point> first = intersection(a, frame);
  const double shared = area_of(intersection(first, b));
  return shared > 0 ? static_cast<float>(shared / (area_of(first) + area_of(intersection(b, frame)) - shared)) : 0;
}

BoxGaussian gaussian_of(const RotatedBox& rotated) {
  constexpr double kLeastVariance = 1e-6;  // Keeps the covariance of a box without area invertible.
  const auto variance = [&](double side) { return std::max(side * side / 12, kLeastVariance); };
  const double along = variance(rotated.box.w);
  const double across = variance(rotated.box.h);
  const double cosine = std::cos(static_cast<double>(rotated.angle));
  const double sine = std::sin(static_cast<double>(rotated.angle));
  return {rotated.box.x,
          rotated.box.y,
          along * cosine * cosine + across * sine * sine,
          along * sine * sine + across * cosine * cosine,
          (along - across) * cosine * sine,
          along * across};
}

float prob_iou(const BoxGaussian& a, const BoxGaussian& b) {
  const double xx = a.xx + b.xx;
  const double yy = a.yy + b.yy;
  const double xy = a.xy + b.xy;
  const double determinant = xx * yy - xy * xy;
  if (!(determinant > 0)) return 0;
  const double dx = a.x - b.x;
  const double dy = a.y - b.y;
  // The Bhattacharyya coefficient is e^−B. One factor of it is for the places, and the other for the shapes.
  const double places = std::exp(-(yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (4 * determinant));
  const double shapes = std::sqrt(4 * std::sqrt(a.determinant * b.determinant) / determinant);
  return static_cast<float>(1 - std::sqrt(std::max(0.0, 1 - places * shapes)));
}

// B is at least dx² / 4(σa² + σb²), so a B below `most` puts the centres within 2·√most·(σa + σb) on each axis.
Box prob_iou_reach(const BoxGaussian& gaussian, float limit) {
  constexpr double kRoundingMargin = 0.01;  // Pixels.
  const double most = -std::log(limit * (2.0 - limit));
  const auto side = [&](double variance) {
    return static_cast<float>(4 * std::sqrt(most * variance) + kRoundingMargin);
  };
  return {static_cast<float>(gaussian.x), static_cast<float>(gaussian.y), side(gaussian.xx), side(gaussian.yy)};
}

}  // namespace detector
