#include "vision/draw.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "vision/box_tree.h"
#include "vision/font.h"

namespace detector {
namespace {

struct Mark {
  int left, top, right, bottom;
  Colour colour;
  float confidence;
  std::string label;
};

std::string label_of(const std::vector<ClassScore>& scores, const std::vector<std::string>& names) {
  constexpr std::size_t kLongestName = 40;
  constexpr std::size_t kMostClasses = 3;
  std::string label;
  for (std::size_t i = 0; i < std::min(scores.size(), kMostClasses); ++i) {
    const int id = scores[i].class_id;
    std::string name = drawable_name(std::string_view(names.at(id)).substr(0, 4 * kLongestName), id);
    if (name.size() > kLongestName) name = name.substr(0, kLongestName - 3) + "...";
    label += (i > 0 ? ", " : "") + name + " " + std::to_string(std::lround(scores[i].confidence * 100)) + "%";
  }
  return label;
}

int to_pixels(float fraction, int size) {
  if (!(fraction > 0)) return 0;
  return static_cast<int>(std::lround(std::min(fraction, 1.0F) * static_cast<double>(size)));
}

void draw_frame(const Canvas& canvas, const Mark& mark, int line) {
  canvas.fill(mark.left, mark.top, mark.right, mark.top + line, mark.colour);
  canvas.fill(mark.left, mark.bottom - line, mark.right, mark.bottom, mark.colour);
  canvas.fill(mark.left, mark.top, mark.left + line, mark.bottom, mark.colour);
  canvas.fill(mark.right - line, mark.top, mark.right, mark.bottom, mark.colour);
}

// Above the box, or inside it at the top of the picture.
void draw_label(const Canvas& canvas, const Mark& mark, int size) {
  const int margin = (size + 2) / 3;
  const int width = text_width(mark.label, size) + 2 * margin;
  const int height = size + 2 * margin + 1;
  const int left = std::max(0, std::min(mark.left, canvas.width - width));
  const int top = mark.top >= height ? mark.top - height : mark.top;
  canvas.fill(left, top, left + width, top + height, mark.colour);
  draw_text(canvas, mark.label, left + margin, top + margin + size, size, kBlack);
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
  constexpr double kDarkest = 105;
  const double hue = std::fmod(0.14 + class_id * kGoldenRatio, 1.0) * 6;
  const auto channel = [&](double peak) {
    const double away = std::abs(std::remainder(hue - peak, 6.0));
    return static_cast<std::uint8_t>(kDarkest + (255 - kDarkest) * std::clamp(2 - away, 0.0, 1.0));
  };
  return {channel(0), channel(2), channel(4)};
}

void draw_detections(const Canvas& canvas, const std::vector<Detection>& detections,
                     const std::vector<std::string>& names) {
  constexpr int kSmallestLetters = 10;
  const double side = std::sqrt(static_cast<double>(canvas.width) * canvas.height);
  const int size = std::max(kSmallestLetters, static_cast<int>(side / 48));
  const int line = std::max(2, size / 5);

  std::vector<Mark> marks;
  for (const Detection& detection : detections) {
    const std::vector<ClassScore> scores = shown_scores(detection, names);
    if (scores.empty()) continue;
    const Edges edges = edges_of(detection.box);
    marks.push_back({to_pixels(edges.left, canvas.width), to_pixels(edges.top, canvas.height),
                     to_pixels(edges.right, canvas.width), to_pixels(edges.bottom, canvas.height),
                     class_colour(scores[0].class_id), scores[0].confidence, label_of(scores, names)});
  }
  // No line crosses a label, and the surest label lies on top.
  std::stable_sort(marks.begin(), marks.end(), [](const Mark& a, const Mark& b) { return a.confidence < b.confidence; });
  for (const Mark& mark : marks) draw_frame(canvas, mark, line);
  for (const Mark& mark : marks) draw_label(canvas, mark, size);
}

}  // namespace detector
