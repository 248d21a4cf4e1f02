#include "vision/draw.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "vision/box_tree.h"
#include "vision/draw_shapes.h"
#include "vision/font.h"

namespace detector {
namespace {

struct Mark {
  int left, top, right, bottom;
  Colour colour;
  float confidence;
  std::string label;
  const Detection* detection;
  bool label_ends_at_right = false;
};

std::string label_of(const std::vector<ClassScore>& scores, const std::vector<std::string>& names) {
  constexpr std::size_t kMostClasses = 3;
  std::string label;
  for (std::size_t i = 0; i < std::min(scores.size(), kMostClasses); ++i) {
    const std::string name = label_name(names, scores[i].class_id);
    label += (i > 0 ? ", " : "") + name + " " + std::to_string(std::lround(scores[i].confidence * 100)) + "%";
  }
  return label;
}

int to_pixels(float fraction, int size) {
  if (!(fraction > 0)) return 0;
  return static_cast<int>(std::lround(std::min(fraction, 1.0F) * static_cast<double>(size)));
}

// A rotated box has its label on its highest corner, over the flatter of the two sides that meet there.
void move_to_highest_corner(Mark& mark, const std::vector<Point>& corners, const Canvas& canvas) {
  const auto highest = std::min_element(corners.begin(), corners.end(), [](Point a, Point b) { return a.y < b.y; });
  const auto side_to = [&](std::size_t step) {
    const Point end = corners[(highest - corners.begin() + step) % corners.size()];
    return Point{end.x - highest->x, end.y - highest->y};
  };
  const Point next = side_to(1);
  const Point previous = side_to(corners.size() - 1);
  const Point flatter = next.y * std::abs(previous.x) <= previous.y * std::abs(next.x) ? next : previous;
  mark.left = mark.right = to_pixels(highest->x, canvas.width);
  mark.bottom = mark.top;
  mark.label_ends_at_right = flatter.x < 0;
}

void draw_frame(const Canvas& canvas, const Mark& mark, int line) {
  const std::vector<Point>& corners = mark.detection->corners;
  if (!corners.empty()) return draw_outline(canvas, corners, static_cast<float>(line), mark.colour);
  canvas.fill(mark.left, mark.top, mark.right, mark.top + line, mark.colour);
  canvas.fill(mark.left, mark.bottom - line, mark.right, mark.bottom, mark.colour);
  canvas.fill(mark.left, mark.top, mark.left + line, mark.bottom, mark.colour);
  canvas.fill(mark.right - line, mark.top, mark.right, mark.bottom, mark.colour);
}

struct Plate {
  int left, top, right, bottom;

  bool meets(const Plate& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

int label_margin(int size) { return (size + 2) / 3; }

// Above the box if there is room, or else at the first free place along its top and bottom.
Plate place_label(const Canvas& canvas, const Mark& mark, int size, const std::vector<Plate>& taken) {
  constexpr std::size_t kMostAvoided = 200;  // A picture with more labels is beyond tidying.
  const int width = text_width(mark.label, size) + 2 * label_margin(size);
  const int height = size + 2 * label_margin(size) + 1;
  const int left =
      std::max(0, std::min(mark.label_ends_at_right ? mark.right - width : mark.left, canvas.width - width));
  const auto plate_at = [&](int top) { return Plate{left, top, left + width, top + height}; };
  for (const int top : {mark.top - height, mark.top, mark.bottom, mark.bottom - height}) {
    const Plate plate = plate_at(top);
    if (top < 0 || plate.bottom > canvas.height || taken.size() > kMostAvoided) continue;
    if (std::none_of(taken.begin(), taken.end(), [&](const Plate& other) { return plate.meets(other); })) return plate;
  }
  return plate_at(std::max(0, mark.top - height));
}

void draw_label(const Canvas& canvas, const Mark& mark, const Plate& plate, int size) {
  canvas.fill(plate.left, plate.top, plate.right, plate.bottom, mark.colour);
  draw_text(canvas, mark.label, plate.left + label_margin(size), plate.top + label_margin(size) + size, size, kBlack);
}

}  // namespace

std::vector<ClassScore> shown_scores(const Detection& detection, const std::vector<std::string>& names) {
  std::vector<ClassScore> shown;
  for (const ClassScore& score : detection.scores) {
    if (!is_hidden_class(names.at(score.class_id))) shown.push_back(score);
  }
  const auto best = std::max_element(shown.begin(), shown.end(),
                                     [](const auto& a, const auto& b) { return a.confidence < b.confidence; });
  if (best != shown.end()) std::rotate(shown.begin(), best, best + 1);
  return shown;
}

Colour class_colour(int class_id) {
  constexpr double kGoldenRatio = 0.6180339887;
  const double darkest = 75 + class_id % 3 * 25;  // Sets apart the ids whose hues come close.
  const double hue = std::fmod(0.14 + class_id * kGoldenRatio, 1.0) * 6;
  const auto channel = [&](double peak) {
    const double away = std::abs(std::remainder(hue - peak, 6.0));
    return static_cast<std::uint8_t>(darkest + (255 - darkest) * std::clamp(2 - away, 0.0, 1.0));
  };
  return {channel(0), channel(2), channel(4)};
}

std::string label_name(const std::vector<std::string>& names, int class_id) {
  constexpr std::size_t kLongestName = 40;
  const std::string name = drawable_name(std::string_view(names.at(class_id)).substr(0, 4 * kLongestName), class_id);
  return name.size() > kLongestName ? name.substr(0, kLongestName - 3) + "..." : name;
}

int letter_size(const Canvas& canvas) {
  constexpr int kSmallestLetters = 10;
  const double side = std::sqrt(static_cast<double>(canvas.width) * canvas.height);
  return std::max(kSmallestLetters, static_cast<int>(side / 48));
}

void draw_detections(const Canvas& canvas, const std::vector<Detection>& detections,
                     const std::vector<std::string>& names, const std::vector<std::int64_t>& track_ids) {
  const int size = letter_size(canvas);
  const int line = std::max(2, size / 5);

  std::vector<Mark> marks;
  for (std::size_t i = 0; i < detections.size(); ++i) {
    const Detection& detection = detections[i];
    const std::string id = track_ids.empty() ? "" : "id " + std::to_string(track_ids.at(i)) + " ";
    const std::vector<ClassScore> scores = shown_scores(detection, names);
    if (scores.empty()) continue;
    const Edges edges = edges_of(detection.box);
    marks.push_back({to_pixels(edges.left, canvas.width), to_pixels(edges.top, canvas.height),
                     to_pixels(edges.right, canvas.width), to_pixels(edges.bottom, canvas.height),
                     class_colour(scores[0].class_id), scores[0].confidence, id + label_of(scores, names), &detection});
    if (!detection.corners.empty()) move_to_highest_corner(marks.back(), detection.corners, canvas);
  }
  // The surest label chooses its place first and is drawn last. No line crosses a label.
  std::stable_sort(marks.begin(), marks.end(),
                   [](const Mark& a, const Mark& b) { return a.confidence > b.confidence; });
  std::vector<Plate> plates;
  plates.reserve(marks.size());
  for (const Mark& mark : marks) plates.push_back(place_label(canvas, mark, size, plates));
  const auto pen = static_cast<float>(line);
  for (std::size_t i = marks.size(); i-- > 0;) draw_mask(canvas, marks[i].detection->mask, pen, marks[i].colour);
  for (std::size_t i = marks.size(); i-- > 0;) draw_frame(canvas, marks[i], line);
  for (std::size_t i = marks.size(); i-- > 0;) draw_keypoints(canvas, *marks[i].detection, pen);
  for (std::size_t i = marks.size(); i-- > 0;) draw_label(canvas, marks[i], plates[i], size);
}

}  // namespace detector
