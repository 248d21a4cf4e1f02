#include "vision/scene.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <map>
#include <optional>
#include <set>

#include "vision/blur.h"
#include "vision/colours.h"
#include "vision/draw.h"
#include "vision/draw_counts.h"
#include "vision/draw_labels.h"
#include "vision/draw_shapes.h"

namespace detector {
namespace {

bool is_blurred(const std::vector<ClassScore>& scores, const DrawStyle& style) {
  const std::vector<int>& classes = style.blurred_classes;
  return classes.empty() || std::any_of(scores.begin(), scores.end(), [&](const ClassScore& score) {
           return std::find(classes.begin(), classes.end(), score.class_id) != classes.end();
         });
}

// A track that the model misses, or takes for another class, stays blurred for the recent frames.
void blur_scene(const Canvas& canvas, const Scene& scene, const DrawStyle& style) {
  std::set<std::array<int, 4>> done;  // A tracked box is also among the candidates and in the trails.
  const auto blur = [&](const Box& box) {
    const Rect rect = canvas.rect_of(box);
    if (done.insert({rect.left, rect.top, rect.right, rect.bottom}).second) blur_box(canvas, box);
  };
  for (const std::vector<Detection>* detections : {&scene.detections, scene.candidates}) {
    if (detections == nullptr) continue;
    for (const Detection& detection : *detections) {
      if (is_blurred(detection.scores, style)) blur(detection.box);
    }
  }
  std::map<std::int64_t, Box> latest;
  for (std::size_t age = 0; age < std::min(scene.trails.frames(), kRecentFrames); ++age) {
    for (const Sighting& sighting : scene.trails.at(age)) {
      const Box& box = latest.try_emplace(sighting.id, sighting.box).first->second;
      if (is_blurred(sighting.scores, style)) blur(box);
    }
  }
}

// The path of the box's centre, which is what lines and zones count. It is smoothed, and narrows with age.
void draw_trail(const Canvas& canvas, const Trails& trails, std::int64_t id, std::size_t frames, float pen,
                Colour colour) {
  constexpr std::size_t kSmoothing = 3;  // Points on each side.
  std::vector<Point> path;
  for (std::size_t age = 0; age < std::min(frames, trails.frames()); ++age) {
    if (const Sighting* seen = trails.find(id, age)) path.push_back(canvas.in_pixels({seen->box.x, seen->box.y}));
  }
  if (path.empty()) return;
  Point last = path.front();
  for (std::size_t i = 1; i < path.size(); ++i) {
    const std::size_t reach = std::min({kSmoothing, i, path.size() - 1 - i});
    Point mean;
    for (std::size_t k = i - reach; k <= i + reach; ++k) mean = {mean.x + path[k].x, mean.y + path[k].y};
    mean = {mean.x / static_cast<float>(2 * reach + 1), mean.y / static_cast<float>(2 * reach + 1)};
    if (std::hypot(mean.x - last.x, mean.y - last.y) < 2 * pen) continue;  // An object at rest only trembles.
    const float age = static_cast<float>(i) / static_cast<float>(frames);
    draw_line(canvas, {last, mean}, pen * (1.5F - age), colour);
    last = mean;
  }
}

void draw_frame(const Canvas& canvas, const Detection& detection, int line, Colour colour) {
  if (!detection.corners.empty()) return draw_outline(canvas, detection.corners, static_cast<float>(line), colour);
  const auto [left, top, right, bottom] = canvas.rect_of(detection.box);
  canvas.fill(left, top, right, top + line, colour);
  canvas.fill(left, bottom - line, right, bottom, colour);
  canvas.fill(left, top, left + line, bottom, colour);
  canvas.fill(right - line, top, right, bottom, colour);
}

// A small box gets a finer line, which would otherwise fill it. A width that the user chose is kept.
int line_width_of(const Canvas& canvas, const Box& box, const DrawStyle& style) {
  constexpr int kLinesInABox = 10;
  const Rect rect = canvas.rect_of(box);
  const int usual = line_width_for(canvas, style);
  const int fine = std::min(rect.width(), rect.height()) / kLinesInABox;
  return style.line_width > 0 ? usual : std::clamp(fine, (usual + 1) / 2, usual);
}

void draw_marks(const Canvas& canvas, const Scene& scene, const DrawStyle& style) {
  const std::vector<Detection>& detections = scene.detections;
  const bool tracked = !scene.track_ids.empty();
  std::vector<Colour> colours(detections.size());
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < detections.size(); ++i) {
    const std::vector<ClassScore> scores = shown_scores(detections[i], scene.names);
    if (scores.empty()) continue;
    const std::int64_t id = tracked ? scene.track_ids.at(i) : static_cast<std::int64_t>(i) + 1;
    colours[i] = style.colour_by_track ? track_colour(id) : class_colour(scores[0].class_id);
    order.push_back(i);
  }
  // The surest is drawn last.
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return detections[a].confidence < detections[b].confidence; });

  std::optional<CountsDrawing> counts;
  if (style.counts && !(scene.counts.lines.empty() && scene.counts.zones.empty())) {
    counts.emplace(canvas, scene.counts, scene.names, style).draw_places();
  }
  const auto pen = static_cast<float>(line_width_for(canvas, style));
  for (const std::size_t i : order) {
    if (style.masks) draw_mask(canvas, detections[i].mask, pen, colours[i]);
  }
  for (const std::size_t i : order) {
    if (tracked) draw_trail(canvas, scene.trails, scene.track_ids[i], style.trail, pen, colours[i]);
  }
  for (const std::size_t i : order) {
    if (style.boxes) draw_frame(canvas, detections[i], line_width_of(canvas, detections[i].box, style), colours[i]);
  }
  for (const std::size_t i : order) {
    if (style.keypoints) draw_keypoints(canvas, detections[i], pen, style);
  }
  for (const Label& label : lay_out_labels(canvas, scene, style, counts ? counts->plates() : std::vector<Rect>())) {
    Lettering(canvas, style).draw(canvas, label.caption, label.plate, colours[label.index]);
  }
  if (counts) counts->draw_text();
}

}  // namespace

void check_style(const DrawStyle& style) {
  if (!style.font.empty()) Font::named(style.font);
}

void draw_scene(const Canvas& canvas, const Scene& scene, const DrawStyle& style) {
  if (style.blur) blur_scene(canvas, scene, style);
  if (style.marks) draw_marks(canvas, scene, style);
}

}  // namespace detector
