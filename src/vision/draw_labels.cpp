#include "vision/draw_labels.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>

#include "vision/draw.h"
#include "vision/label_layout.h"

namespace detector {
namespace {

constexpr std::size_t kMostLabels = 2000;  // More cannot be read, and the work grows with the square.

std::string joined(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : " ") + second;
}

// A label's wordings, from the fullest to the shortest.
class Wordings {
 public:
  Wordings(const Lettering& lettering, const Scene& scene, const DrawStyle& style, std::size_t index)
      : lettering_(lettering) {
    constexpr std::size_t kMostClasses = 3;
    constexpr int kShortName = 11;  // In heights of a capital: about 14 letters.
    const std::vector<ClassScore> scores = shown_scores(scene.detections[index], scene.names);
    const auto name_of = [&](const ClassScore& score) {
      return style.names ? label_name(lettering.font, scene.names, score.class_id) : "";
    };
    const auto percent = [&](const ClassScore& score) {
      return style.confidences ? std::to_string(std::lround(score.confidence * 100)) + "%" : "";
    };
    const std::string id = style.ids && !scene.track_ids.empty() ? "#" + std::to_string(scene.track_ids[index]) : "";
    const std::string name = name_of(scores.at(0));
    const std::string best = joined(id, joined(name, percent(scores[0])));
    std::string all = best;
    for (std::size_t i = 1; style.names && i < std::min(scores.size(), kMostClasses); ++i) {
      all += ", " + joined(name_of(scores[i]), percent(scores[i]));
    }
    const int small = lettering.small_size;
    const std::string short_name = lettering.font.shortened(name, small, kShortName * small);
    add(all, lettering.size, 1);
    add(best, lettering.size, 1);
    add(best, small, 1);
    add(joined(id, name), small, 1);
    add(joined(id, short_name), small, 0.5);
    add(!id.empty() ? id : !name.empty() ? short_name : best, small, 0);
  }

  std::vector<Caption> captions;
  std::vector<LabelForm> forms;

 private:
  // The box must be at least `share` as wide as the plate.
  void add(const std::string& text, int size, double share) {
    if (text.empty()) return;
    const Caption& caption = captions.emplace_back(lettering_.caption(text, size));
    forms.push_back({caption.width, caption.height, static_cast<int>(share * caption.width)});
  }

  const Lettering& lettering_;
};

// A rotated box has its label on its highest corner, over the flatter of the two sides that meet there. The label is
// attached to a flat rectangle there, which is as wide as the upright box.
void attach_to_highest_corner(LabelRequest& request, const std::vector<Point>& corners, const Canvas& canvas) {
  const auto highest = std::min_element(corners.begin(), corners.end(), [](Point a, Point b) { return a.y < b.y; });
  const auto side_to = [&](std::size_t step) {
    const Point end = corners[(highest - corners.begin() + step) % corners.size()];
    return Point{end.x - highest->x, end.y - highest->y};
  };
  const Point next = side_to(1);
  const Point previous = side_to(corners.size() - 1);
  const Point flatter = next.y * std::abs(previous.x) <= previous.y * std::abs(next.x) ? next : previous;
  const Rect box = request.boxes.front().value_or(Rect());
  const int x = canvas.rect_of({highest->x, highest->y, 0, 0}).left;
  request.right_first = flatter.x < 0;
  const int left = request.right_first ? x - box.width() : x;
  request.boxes = {Rect{left, box.top, left + box.width(), box.top}};
}

// A label would hide much of it.
bool is_small(const Rect& box, int plate_height) {
  const auto side = static_cast<std::int64_t>(plate_height);
  return std::int64_t{box.width()} * box.height() < 9 * side * side || std::min(box.width(), box.height()) < side;
}

}  // namespace

std::vector<Label> lay_out_labels(const Canvas& canvas, const Scene& scene, const DrawStyle& style,
                                  const std::vector<Rect>& reserved) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < scene.detections.size(); ++i) {
    if (!shown_scores(scene.detections[i], scene.names).empty()) order.push_back(i);
  }
  if (order.empty() || !(style.ids || style.names || style.confidences)) return {};

  const bool tracked = !scene.track_ids.empty();
  const std::size_t frames = tracked ? std::clamp<std::size_t>(scene.trails.frames(), 1, kRecentFrames) : 1;
  const Lettering lettering(canvas, style);
  const int plate_height = lettering.caption("", lettering.size).height;
  LabelField field = {canvas.width, canvas.height, std::vector<std::vector<Rect>>(frames, reserved)};
  const auto protect = [&](const Box& box, std::size_t age) {
    const Rect rect = canvas.rect_of(box);
    // The only box of a thumbnail is small too, and has no room around it.
    const bool fills = rect.height() > canvas.height - 2 * plate_height && rect.width() > canvas.width / 2;
    if (is_small(rect, plate_height) && !fills) field.obstacles[age].push_back(rect);
  };
  for (const std::size_t i : order) protect(scene.detections[i].box, 0);
  for (std::size_t age = 1; age < frames; ++age) {
    for (const Sighting& sighting : scene.trails.at(age)) protect(sighting.box, age);
  }

  // Age and size change less from frame to frame than scores do.
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    const auto area = [&](std::size_t i) {
      const Rect rect = canvas.rect_of(scene.detections[i].box);
      return std::int64_t{rect.width()} * rect.height();
    };
    return tracked ? scene.track_ids.at(a) < scene.track_ids.at(b) : area(a) > area(b);
  });
  order.resize(std::min(order.size(), kMostLabels));

  std::vector<std::vector<Caption>> captions;
  std::vector<LabelRequest> requests;
  for (const std::size_t i : order) {
    const Detection& detection = scene.detections[i];
    Wordings wordings(lettering, scene, style, i);
    captions.push_back(std::move(wordings.captions));
    LabelRequest& request = requests.emplace_back(LabelRequest{std::move(wordings.forms), {}});
    request.boxes.emplace_back(canvas.rect_of(detection.box));
    for (std::size_t age = 1; age < frames; ++age) {
      const Sighting* sighting = scene.trails.find(scene.track_ids[i], age);
      request.boxes.push_back(sighting != nullptr ? std::optional(canvas.rect_of(sighting->box)) : std::nullopt);
    }
    if (!detection.corners.empty()) attach_to_highest_corner(request, detection.corners, canvas);
  }

  const std::vector<std::optional<LabelPlace>> places = place_labels(requests, std::move(field));
  std::vector<Label> labels;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (const auto& place = places[i]) labels.push_back({order[i], std::move(captions[i][place->form]), place->plate});
  }
  // Type that is large for the picture may leave no label any room.
  constexpr int kLeastPlatesDown = 8;
  if (!labels.empty() || style.font_size < 2 * kLeastFontSize || plate_height * kLeastPlatesDown < canvas.height)
    return labels;
  DrawStyle smaller = style;
  smaller.font_size /= 2;
  return lay_out_labels(canvas, scene, smaller, reserved);
}

}  // namespace detector
