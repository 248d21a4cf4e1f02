#include "vision/draw_counts.h"

#include <algorithm>
#include <cmath>

#include "vision/draw.h"
#include "vision/draw_shapes.h"
#include "vision/font.h"

namespace detector {
namespace {

constexpr Colour kLineColour = {255, 220, 0};
constexpr Colour kZoneColour = {0, 230, 255};

// "7 (car 5, bus 2)"
std::string describe(const ClassCounts& counts, const std::vector<std::string>& names) {
  constexpr std::size_t kMostClasses = 3;
  std::vector<std::pair<int, std::int64_t>> shown;
  std::int64_t total = 0;
  for (const auto& [class_id, count] : counts) {
    if (is_hidden_class(names.at(class_id))) continue;
    shown.emplace_back(class_id, count);
    total += count;
  }
  std::stable_sort(shown.begin(), shown.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  std::string text = std::to_string(total);
  for (std::size_t i = 0; i < std::min(shown.size(), kMostClasses); ++i) {
    text += (i == 0 ? " (" : ", ") + label_name(names, shown[i].first) + " " + std::to_string(shown[i].second);
  }
  return text + (shown.empty() ? "" : shown.size() > kMostClasses ? ", ...)" : ")");
}

class Painter {
 public:
  explicit Painter(const Canvas& canvas) : canvas_(canvas), size_(letter_size(canvas)) {}

  Point in_pixels(Point p) const {
    return {p.x * static_cast<float>(canvas_.width), p.y * static_cast<float>(canvas_.height)};
  }

  void stroke(Point from, Point to, Colour colour) const {
    draw_line(canvas_, {from, to}, static_cast<float>(std::max(2, size_ / 5)), colour);
  }

  void arrow_across(Point from, Point to, Colour colour) const {
    const float length = std::hypot(to.x - from.x, to.y - from.y);
    if (!(length > 0)) return;
    const float unit = static_cast<float>(size_) / length;
    const auto at = [&](float along, float right) {
      return Point{(from.x + to.x) / 2 + unit * (along * (to.x - from.x) - right * (to.y - from.y)),
                   (from.y + to.y) / 2 + unit * (along * (to.y - from.y) + right * (to.x - from.x))};
    };
    for (const Point tail : {at(0, 0), at(-0.6F, 1.2F), at(0.6F, 1.2F)}) stroke(tail, at(0, 2), colour);
  }

  // Above the point if there is room.
  void caption(Point at, const std::string& text, Colour colour) const {
    const int margin = (size_ + 2) / 3;
    const int width = text_width(text, size_) + 2 * margin;
    const int height = size_ + 2 * margin + 1;
    const int left = std::max(0, std::min(static_cast<int>(at.x), canvas_.width - width));
    const int top = std::max(0, static_cast<int>(at.y) - height);
    canvas_.fill(left, top, left + width, top + height, kBlack);
    draw_text(canvas_, text, left + margin, top + margin + size_, size_, colour);
  }

 private:
  const Canvas& canvas_;
  int size_;
};

}  // namespace

void draw_counts(const Canvas& canvas, const Counts& counts, const std::vector<std::string>& names) {
  const Painter painter(canvas);
  for (const ZoneCounts& zone : counts.zones) {
    const std::vector<Point>& corners = zone.zone.corners;
    for (std::size_t i = 0; i < corners.size(); ++i) {
      painter.stroke(painter.in_pixels(corners[i]), painter.in_pixels(corners[(i + 1) % corners.size()]), kZoneColour);
    }
  }
  for (const LineCounts& line : counts.lines) {
    painter.stroke(painter.in_pixels(line.line.from), painter.in_pixels(line.line.to), kLineColour);
    painter.arrow_across(painter.in_pixels(line.line.from), painter.in_pixels(line.line.to), kLineColour);
  }
  for (const ZoneCounts& zone : counts.zones) {
    painter.caption(painter.in_pixels(zone.zone.corners.at(0)),
                    "inside " + describe(zone.inside, names) + ", entered " + describe(zone.entered, names),
                    kZoneColour);
  }
  for (const LineCounts& line : counts.lines) {
    painter.caption(painter.in_pixels(line.line.from),
                    "forward " + describe(line.forward, names) + ", backward " + describe(line.backward, names),
                    kLineColour);
  }
}

}  // namespace detector
