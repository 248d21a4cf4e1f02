#include "vision/rotated_box.h"

#include <algorithm>
#include <cmath>

#include "vision/box_tree.h"

namespace detector {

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
