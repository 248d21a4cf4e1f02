#include "vision/draw_shapes.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "vision/colours.h"

namespace detector {
namespace {

// COCO's order is the nose, and then the left and the right of each: eye, ear, shoulder, elbow, wrist, hip, knee,
// ankle.
constexpr std::size_t kCocoKeypoints = 17;
constexpr std::pair<int, int> kCocoLimbs[] = {{5, 6},   {11, 12}, {5, 11},  {6, 12}, {3, 5}, {4, 6}, {11, 13},
                                              {13, 15}, {12, 14}, {14, 16}, {5, 7},  {7, 9}, {6, 8}, {8, 10},
                                              {1, 2},   {0, 1},   {0, 2},   {1, 3},  {2, 4}};

constexpr Colour kLeftColour = {0, 220, 255};
constexpr Colour kRightColour = {255, 140, 30};
constexpr Colour kMiddleColour = {130, 255, 110};

Colour coco_colour(int from, int to) {
  if (from == 0 || from % 2 != to % 2) return kMiddleColour;
  return from % 2 == 1 ? kLeftColour : kRightColour;
}

// Cuts off what lies more than `margin` beyond the canvas. Returns whether anything is left.
bool clip_line(Segment& line, const Canvas& canvas, double margin) {
  for (const auto& [axis, side] : {std::pair{&Point::x, canvas.width}, std::pair{&Point::y, canvas.height}}) {
    for (const auto& [end, other] : {std::pair{&line.from, &line.to}, std::pair{&line.to, &line.from}}) {
      const double from = end->*axis;
      const double inside = std::clamp(from, -margin, side + margin);
      if (inside == from) continue;
      const double share = (inside - from) / (other->*axis - from);
      if (!(share > 0 && share <= 1)) return false;
      *end = {static_cast<float>(end->x + share * (1.0 * other->x - end->x)),
              static_cast<float>(end->y + share * (1.0 * other->y - end->y))};
      end->*axis = static_cast<float>(inside);
    }
  }
  return true;
}

// The first pixel whose centre is at or beyond a place.
int first_pixel(float place, int side) {
  return static_cast<int>(std::clamp(std::ceil(place - 0.5F), 0.0F, static_cast<float>(side)));
}

float distance(Point point, const Segment& segment) {
  const Point along = {segment.to.x - segment.from.x, segment.to.y - segment.from.y};
  const Point offset = {point.x - segment.from.x, point.y - segment.from.y};
  const float length = along.x * along.x + along.y * along.y;
  const float share = length == 0 ? 0 : std::clamp((offset.x * along.x + offset.y * along.y) / length, 0.0F, 1.0F);
  const Point away = {offset.x - share * along.x, offset.y - share * along.y};
  return std::sqrt(away.x * away.x + away.y * away.y);
}

Rect area_of(const Segment& segment, float reach, const Canvas& canvas) {
  const auto clip = [](float value, int size) {
    return static_cast<int>(std::clamp(value, 0.0F, static_cast<float>(size)));
  };
  return {clip(std::min(segment.from.x, segment.to.x) - reach, canvas.width),
          clip(std::min(segment.from.y, segment.to.y) - reach, canvas.height),
          clip(std::max(segment.from.x, segment.to.x) + reach + 1, canvas.width),
          clip(std::max(segment.from.y, segment.to.y) + reach + 1, canvas.height)};
}

}  // namespace

bool is_visible(const Keypoint& point) {
  constexpr float kLeastScore = 0.5F;
  return point.score >= kLeastScore && point.x > 0 && point.x < 1 && point.y > 0 && point.y < 1;
}

void draw_segments(const Canvas& canvas, const std::vector<Segment>& segments, float pen, Colour colour) {
  if (segments.empty()) return;
  const float reach = pen / 2 + 0.5F;
  Rect all = area_of(segments.front(), reach, canvas);
  for (const Segment& segment : segments) {
    const Rect area = area_of(segment, reach, canvas);
    all = {std::min(all.left, area.left), std::min(all.top, area.top), std::max(all.right, area.right),
           std::max(all.bottom, area.bottom)};
  }

  // Each pixel is blended once, by its nearest segment, or the joints would show.
  const auto row = static_cast<std::size_t>(all.right - all.left);
  std::vector<float> coverage(row * (all.bottom - all.top));
  const auto covered = [&](int x, int y) -> float& { return coverage[(y - all.top) * row + (x - all.left)]; };
  for (const Segment& segment : segments) {
    const Rect area = area_of(segment, reach, canvas);
    for (int y = area.top; y < area.bottom; ++y) {
      for (int x = area.left; x < area.right; ++x) {
        const Point centre = {static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F};
        covered(x, y) = std::max(covered(x, y), reach - distance(centre, segment));
      }
    }
  }
  for (int y = all.top; y < all.bottom; ++y) {
    for (int x = all.left; x < all.right; ++x) {
      if (covered(x, y) > 0) canvas.blend(x, y, colour, std::min(covered(x, y), 1.0F));
    }
  }
}

// By the even-odd rule, row by row.
void tint(const Canvas& canvas, const std::vector<Polygon>& polygons, Colour colour, float opacity) {
  std::vector<std::pair<int, int>> crossings;  // The row and the column.
  for (const Polygon& polygon : polygons) {
    Point from = canvas.in_pixels(polygon.back());
    for (const Point corner : polygon) {
      const Point to = canvas.in_pixels(corner);
      const int end = first_pixel(std::max(from.y, to.y), canvas.height);
      for (int y = first_pixel(std::min(from.y, to.y), canvas.height); y < end; ++y) {
        const float share = (static_cast<float>(y) + 0.5F - from.y) / (to.y - from.y);
        crossings.emplace_back(y, first_pixel(from.x + share * (to.x - from.x), canvas.width));
      }
      from = to;
    }
  }
  std::sort(crossings.begin(), crossings.end());
  for (std::size_t i = 1; i < crossings.size(); i += 2) {
    canvas.blend_row(crossings[i - 1].second, crossings[i].second, crossings[i].first, colour, opacity);
  }
}

// In short strokes, since draw_segments works on the whole rectangle around what it is given.
void draw_line(const Canvas& canvas, Segment line, float pen, Colour colour) {
  constexpr float kStrokeLength = 24;
  if (!clip_line(line, canvas, std::max(canvas.width, canvas.height) + pen)) return;
  const auto [from, to] = line;
  const float strokes = std::ceil(std::hypot(to.x - from.x, to.y - from.y) / kStrokeLength);
  const float dx = (to.x - from.x) / strokes;
  const float dy = (to.y - from.y) / strokes;
  for (int i = 0; i < static_cast<int>(strokes); ++i) {
    const Point start = {from.x + dx * static_cast<float>(i), from.y + dy * static_cast<float>(i)};
    draw_segments(canvas, {{start, {start.x + dx, start.y + dy}}}, pen, colour);
  }
}

void draw_outline(const Canvas& canvas, const Polygon& polygon, float pen, Colour colour) {
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Point from = polygon[i];
    const Point to = polygon[(i + 1) % polygon.size()];
    draw_line(canvas, {canvas.in_pixels(from), canvas.in_pixels(to)}, pen, colour);
  }
}

void draw_mask(const Canvas& canvas, const Mask& mask, float pen, Colour colour) {
  constexpr float kOpacity = 0.4F;
  constexpr float kOutlineWidth = 0.7F;  // Of the pen, so that it does not compete with the box.
  const std::vector<Polygon> polygons = mask_polygons(mask);
  tint(canvas, polygons, colour, kOpacity);
  for (const Polygon& polygon : polygons) draw_outline(canvas, polygon, kOutlineWidth * pen, colour);
}

void draw_keypoints(const Canvas& canvas, const Detection& detection, float pen, const DrawStyle& style) {
  constexpr float kPensInABox = 50;  // A distant figure gets a finer pen, which would otherwise blot it out.
  const std::vector<Keypoint>& points = detection.keypoints;
  const Point size = canvas.in_pixels({detection.box.w, detection.box.h});
  pen = std::min(pen, std::max(1.2F, std::max(size.x, size.y) / kPensInABox));
  const auto place = [&](int i) { return canvas.in_pixels({points[i].x, points[i].y}); };
  const bool coco = points.size() == kCocoKeypoints;
  for (const auto& [from, to] : kCocoLimbs) {
    if (!coco || !style.limbs || !is_visible(points[from]) || !is_visible(points[to])) continue;
    draw_line(canvas, {place(from), place(to)}, pen, coco_colour(from, to));
  }
  const float width = style.keypoint_radius > 0 ? 2 * static_cast<float>(style.keypoint_radius) : 2.5F * pen;
  for (int i = 0; i < static_cast<int>(points.size()); ++i) {
    if (!is_visible(points[i])) continue;
    const std::vector<Segment> dot = {{place(i), place(i)}};
    draw_segments(canvas, dot, width + 0.7F * pen, kBlack);
    draw_segments(canvas, dot, width, coco ? coco_colour(i, i) : class_colour(i));
  }
}

}  // namespace detector
