#include "vision/draw_counts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/text.h"
#include "vision/colours.h"
#include "vision/draw.h"
#include "vision/draw_shapes.h"
#include "vision/label_layout.h"

namespace detector {
namespace {

// Pale, so that a place is not taken for a box and its name is legible on the dark panel. Lines come before zones.
Colour place_colour(std::size_t index) {
  constexpr Colour kColours[] = {{255, 228, 110}, {140, 235, 255}, {255, 175, 215},
                                 {175, 250, 160}, {255, 190, 130}, {205, 190, 255}};
  return kColours[index % std::size(kColours)];
}

// A row of the panel: "forward", "7" and "car 5, bus 2".
struct Figure {
  std::string word;
  std::string total;
  std::string classes;
};

Figure figure_of(const char* word, const ClassCounts& counts, const std::vector<std::string>& names, const Font& font) {
  constexpr std::size_t kMostClasses = 3;
  std::vector<std::pair<int, std::int64_t>> shown;
  std::int64_t total = 0;
  for (const auto& [class_id, count] : counts) {
    if (is_hidden_class(names.at(class_id))) continue;
    shown.emplace_back(class_id, count);
    total += count;
  }
  std::stable_sort(shown.begin(), shown.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  std::string classes;
  for (std::size_t i = 0; i < std::min(shown.size(), kMostClasses); ++i) {
    classes += concat(i == 0 ? "" : ", ", label_name(font, names, shown[i].first), " ", shown[i].second);
  }
  return {word, std::to_string(total), classes + (shown.size() > kMostClasses ? ", ..." : "")};
}

Point between(Point from, Point to, float share) {
  return {from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)};
}

// From the line's middle to its right. `unit` is half its length.
std::vector<Segment> arrow_across(Segment line, float unit) {
  const float length = std::hypot(line.to.x - line.from.x, line.to.y - line.from.y);
  if (!(length > 0)) return {};
  const Point middle = between(line.from, line.to, 0.5F);
  const Point step = {(line.to.x - line.from.x) * unit / length, (line.to.y - line.from.y) * unit / length};
  const auto at = [&](float along, float right) {
    return Point{middle.x + along * step.x - right * step.y, middle.y + along * step.y + right * step.x};
  };
  return {{at(0, 0), at(0, 2)}, {at(-0.6F, 1.3F), at(0, 2)}, {at(0.6F, 1.3F), at(0, 2)}};
}

}  // namespace

struct CountsDrawing::Place {
  std::string name;
  Colour colour;
  std::array<Figure, 2> figures;
  std::vector<Point> anchors;  // Where its tag may stand, the best first.
};

CountsDrawing::CountsDrawing(const Canvas& canvas, const Tallies& counts, const std::vector<std::string>& names,
                             const DrawStyle& style)
    : canvas_(canvas), counts_(counts), lettering_(canvas, style) {
  constexpr std::size_t kLongestName = 24;
  const Font& font = lettering_.font;
  std::vector<Place> places;
  for (const LineTally& counted : counts.lines) {
    const NamedLine& line = counted.line;
    std::vector<Point> anchors;
    for (const float share : {0.0F, 1.0F, 0.25F, 0.75F}) anchors.push_back(between(line.from, line.to, share));
    places.push_back(
        {font.drawable(line.name, concat("Line ", places.size() + 1), kLongestName),
         place_colour(places.size()),
         {figure_of("forward", counted.forward, names, font), figure_of("backward", counted.backward, names, font)},
         anchors});
  }
  for (const ZoneTally& counted : counts.zones) {
    places.push_back(
        {font.drawable(counted.zone.name, concat("Zone ", places.size() - counts.lines.size() + 1), kLongestName),
         place_colour(places.size()),
         {figure_of("inside", counted.inside, names, font), figure_of("entered", counted.entered, names, font)},
         counted.zone.corners});
  }
  lay_out_panel(places);
  for (const Place& place : places) lay_out_tag(place);
}

// The columns are the name, the word, the total and the classes. The panel keeps to half of the picture's height and
// width where it can: first by smaller letters, and then by leaving out classes and the last places.
void CountsDrawing::lay_out_panel(const std::vector<Place>& places) {
  const auto row_height = [](int size) { return size * 7 / 4; };
  const auto place_height = [&](int size) { return 2 * row_height(size) + size / 2; };
  const bool roomy = static_cast<int>(places.size()) * place_height(lettering_.size) <= canvas_.height / 2 &&
                     canvas_.width >= 48 * lettering_.size;
  const int size = panel_letters_ = roomy ? lettering_.size : lettering_.small_size;
  const auto shown = std::min<std::size_t>(places.size(), std::max(1, canvas_.height * 2 / 3 / place_height(size)));
  const Font& font = lettering_.font;

  // Room for two digits from the start, so that the columns seldom move.
  std::array<int, 3> widths = {0, 0, font.width("00", size)};
  for (std::size_t i = 0; i < shown; ++i) {
    widths[0] = std::max(widths[0], std::min(font.width(places[i].name, size), canvas_.width / 3));
    for (const Figure& figure : places[i].figures) {
      widths[1] = std::max(widths[1], font.width(figure.word, size));
      widths[2] = std::max(widths[2], font.width(figure.total, size));
    }
  }
  constexpr Colour kDim = {200, 205, 212};
  const int edge = roomy ? size : 0;
  const int left = edge + size;
  const int words_left = left + widths[0] + size * 3 / 2;
  const int totals_right = words_left + widths[1] + size + widths[2];
  const int classes_left = totals_right + size;
  const int room = std::max(canvas_.width / 2, std::min(canvas_.width - size, 40 * size)) - classes_left;
  int right = totals_right;
  int y = edge;
  for (std::size_t i = 0; i < shown; ++i) {
    y += size / 2;
    cells_.push_back({font.shortened(places[i].name, size, widths[0]), left, y + size * 5 / 4, places[i].colour});
    for (const Figure& figure : places[i].figures) {
      const int baseline = y + size * 5 / 4;
      cells_.push_back({figure.word, words_left, baseline, kDim});
      cells_.push_back({figure.total, totals_right - font.width(figure.total, size), baseline, kWhite});
      y += row_height(size);
      if (figure.classes.empty() || room < 5 * size) continue;
      cells_.push_back({font.shortened(figure.classes, size, room), classes_left, baseline, kDim});
      right = std::max(right, classes_left + font.width(cells_.back().text, size));
    }
  }
  if (shown < places.size()) {
    cells_.push_back({concat("and ", places.size() - shown, " more"), left, y + size * 5 / 4, kDim});
    y += row_height(size);
  }
  plates_.push_back({edge, edge, right + size, y + size / 2});
}

void CountsDrawing::lay_out_tag(const Place& place) {
  const Caption caption = lettering_.caption(place.name, lettering_.small_size);
  for (const Point anchor : place.anchors) {
    const LabelRequest request = {{{caption.width, caption.height}}, {canvas_.rect_of({anchor.x, anchor.y, 0, 0})}};
    if (const auto found = place_labels({request}, {canvas_.width, canvas_.height, {plates_}}).front()) {
      tags_.push_back({caption, found->plate, place.colour});
      plates_.push_back(found->plate);
      return;
    }
  }
}

void CountsDrawing::draw_places() const {
  constexpr float kZoneOpacity = 0.14F;
  constexpr Colour kCasing = {40, 40, 40};  // Keeps a pale line visible on a pale road.
  const auto pen = static_cast<float>(lettering_.line_width);
  const float casing = pen + std::max(1.5F, pen / 2);
  std::size_t index = counts_.lines.size();
  for (const ZoneTally& counted : counts_.zones) {
    const Colour colour = place_colour(index++);
    if (counted.zone.corners.empty()) continue;
    tint(canvas_, {counted.zone.corners}, colour, kZoneOpacity);
    draw_outline(canvas_, counted.zone.corners, casing, kCasing);
    draw_outline(canvas_, counted.zone.corners, pen, colour);
  }
  index = 0;
  for (const LineTally& counted : counts_.lines) {
    const Segment line = {canvas_.in_pixels(counted.line.from), canvas_.in_pixels(counted.line.to)};
    std::vector<Segment> strokes = arrow_across(line, std::max(3 * pen, static_cast<float>(lettering_.size)));
    strokes.push_back(line);
    for (const Segment& stroke : strokes) draw_line(canvas_, stroke, casing, kCasing);
    for (const Segment& stroke : strokes) draw_line(canvas_, stroke, pen, place_colour(index));
    ++index;
  }
}

void CountsDrawing::draw_text() const {
  constexpr Colour kPanel = {16, 18, 24};
  constexpr float kPanelOpacity = 0.78F;
  const Rect& panel = plates_.front();
  for (int y = panel.top; y < panel.bottom; ++y) canvas_.blend_row(panel.left, panel.right, y, kPanel, kPanelOpacity);
  for (const Cell& cell : cells_) lettering_.font.draw(canvas_, cell.text, cell.x, cell.y, panel_letters_, cell.colour);
  for (const Tag& tag : tags_) lettering_.draw(canvas_, tag.caption, tag.plate, tag.colour);
}

}  // namespace detector
