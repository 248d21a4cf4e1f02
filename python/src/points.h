// Points as Python gives them.
#pragma once

#include <utility>
#include <vector>

#include "detector/point.h"

namespace detector::python {

using Points = std::vector<std::pair<float, float>>;

inline std::vector<Point> from_pairs(const Points& pairs) {
  std::vector<Point> points;
  points.reserve(pairs.size());
  for (const auto& [x, y] : pairs) points.push_back({x, y});
  return points;
}

}  // namespace detector::python
