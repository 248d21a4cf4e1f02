#include "io/label_text.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "base/format.h"
#include "vision/draw_shapes.h"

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

struct LineStyle {
  enum { nothing, score, visibility } after_keypoint = nothing;
  int box_decimals = 4;  // As Darknet writes them.
  bool clip = true;
};

std::string box_text(Box box, const LineStyle& style) {
  const int decimals = style.box_decimals;
  if (style.clip) {
    const Edges edges = edges_of(box);
    if (edges.left < 0 || edges.top < 0 || edges.right > 1 || edges.bottom > 1) box = detector::clipped(box);
    // Rounding the centre must not push an edge out again.
    const double scale = std::pow(10, decimals);
    const auto fitted = [&](float size, float centre) {
      const double written = std::nearbyint(centre * scale) / scale;
      return std::min(size, static_cast<float>(2 * std::min(written, 1 - written)));
    };
    box = {box.x, box.y, fitted(box.w, box.x), fitted(box.h, box.y)};
  }
  return format(" %.*f %.*f %.*f %.*f", decimals, box.x, decimals, box.y, decimals, box.w, decimals, box.h);
}

std::string point_text(Point point, const LineStyle& style) {
  if (style.clip) point = clipped(point);
  return format(" %.6f %.6f", point.x, point.y);
}

std::string lines_of(const std::vector<Detection>& detections, const LineStyle& style) {
  std::string lines;
  for (const Detection& detection : detections) {
    if (style.clip && !is_on_picture(detection)) continue;
    const Polygon outline = outline_of(detection);
    lines += std::to_string(detection.class_id);
    if (outline.empty()) lines += box_text(detection.box, style);
    for (const Point point : outline) lines += point_text(point, style);
    for (const Keypoint& point : detection.keypoints) {
      lines += point_text({point.x, point.y}, style);
      if (style.after_keypoint == LineStyle::score) lines += format(" %.4f", point.score);
      if (style.after_keypoint == LineStyle::visibility) lines += format(" %d", visibility_of(point));
    }
    lines += "\n";
  }
  return lines;
}

}  // namespace

Polygon mask_outline(const Mask& mask) { return joined(mask_polygons(mask)); }

Polygon outline_of(const Detection& detection) {
  return detection.mask ? mask_outline(detection.mask) : detection.corners;
}

Point clipped(Point point) { return {detector::clipped(point.x), detector::clipped(point.y)}; }

Edges clipped_edges(const Box& box) {
  const Edges edges = edges_of(box);
  const Point first = clipped({edges.left, edges.top});
  const Point last = clipped({edges.right, edges.bottom});
  return {first.x, first.y, last.x, last.y};
}

bool is_on_picture(const Detection& detection) { return shared_area(edges_of(detection.box), {0, 0, 1, 1}) > 0; }

int visibility_of(const Keypoint& point) { return is_visible(point) ? 2 : 0; }

std::string label_lines(const std::vector<Detection>& detections, bool keypoint_scores, bool clip) {
  LineStyle style = {keypoint_scores ? LineStyle::score : LineStyle::nothing};
  style.clip = clip;
  return lines_of(detections, style);
}

std::string dataset_label_lines(const std::vector<Detection>& detections) {
  return lines_of(detections, {LineStyle::visibility, 6});
}

}  // namespace detector::io
