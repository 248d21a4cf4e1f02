#include "io/label_text.h"

#include <algorithm>
#include <cstddef>

#include "base/format.h"

namespace detector::io {
namespace {

std::ptrdiff_t nearest(const Polygon& polygon, Point to) {
  const auto distance = [&](Point p) { return (p.x - to.x) * (p.x - to.x) + (p.y - to.y) * (p.y - to.y); };
  const auto is_nearer = [&](Point a, Point b) { return distance(a) < distance(b); };
  return std::min_element(polygon.begin(), polygon.end(), is_nearer) - polygon.begin();
}

// A line holds one polygon, so each further part or hole is reached by a short bridge without width.
Polygon joined(std::vector<Polygon> polygons) {
  Polygon all;
  for (Polygon& part : polygons) {
    if (all.empty()) {
      all.swap(part);
      continue;
    }
    std::rotate(part.begin(), part.begin() + nearest(part, all[nearest(all, part.front())]), part.end());
    const std::ptrdiff_t bridge = nearest(all, part.front());
    part.insert(part.end(), {part.front(), all[bridge]});
    all.insert(all.begin() + bridge + 1, part.begin(), part.end());
  }
  return all;
}

std::string point_text(float x, float y) { return format(" %.6f %.6f", x, y); }

}  // namespace

Polygon mask_outline(const Mask& mask) { return joined(mask_polygons(mask)); }

std::string label_lines(const std::vector<Detection>& detections, bool keypoint_scores) {
  std::string lines;
  for (const Detection& detection : detections) {
    const Box& box = detection.box;
    const Polygon outline = detection.mask ? mask_outline(detection.mask) : detection.corners;
    lines += std::to_string(detection.class_id);
    if (outline.empty()) lines += format(" %2.4f %2.4f %2.4f %2.4f", box.x, box.y, box.w, box.h);
    // Corners may lie outside the picture, and Ultralytics drops a picture with such a label as corrupt.
    for (const Point point : outline) lines += point_text(std::clamp(point.x, 0.F, 1.F), std::clamp(point.y, 0.F, 1.F));
    for (const Keypoint& point : detection.keypoints) {
      lines += point_text(point.x, point.y) + (keypoint_scores ? format(" %.4f", point.score) : "");
    }
    lines += "\n";
  }
  return lines;
}

}  // namespace detector::io
