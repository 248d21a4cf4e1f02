#include "vision/font.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "base/utf8.h"

namespace detector {
namespace {

// The plain letter for each of U+00C0 to U+017F.
constexpr char32_t kFirstAccented = 0xC0;
constexpr std::string_view kPlainLetters =
    "AAAAAAACEEEEIIIIDNOOOOOxOUUUUYPsaaaaaaaceeeeiiiidnooooo/ouuuuypy"
    "AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIiIiJjKkkLlLlLlL"
    "lLlNnNnNnnNnOoOoOoOoRrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs";
static_assert(kFirstAccented + kPlainLetters.size() == 0x180);

// Sizes in pixels.
struct Metrics {
  explicit Metrics(int size)
      : pen(std::max(1.2F, static_cast<float>(size) / 7.5F)),
        scale((static_cast<float>(size) - pen) / kGlyphCapital),
        gap(std::max(1.0F, pen)) {}

  // Whole pixels, so that a letter looks the same wherever it stands.
  int advance(const Glyph& shape) const { return static_cast<int>(std::lround(shape.width * scale + pen + gap)); }

  float pen;
  float scale;
  float gap;
};

float distance(Point point, const Segment& segment) {
  const Point along = {segment.to.x - segment.from.x, segment.to.y - segment.from.y};
  const Point offset = {point.x - segment.from.x, point.y - segment.from.y};
  const float length = along.x * along.x + along.y * along.y;
  const float share = length == 0 ? 0 : std::clamp((offset.x * along.x + offset.y * along.y) / length, 0.0F, 1.0F);
  const Point away = {offset.x - share * along.x, offset.y - share * along.y};
  return std::sqrt(away.x * away.x + away.y * away.y);
}

struct Area {
  int left, top, right, bottom;
};

Area area_of(const Segment& segment, float reach, const Canvas& canvas) {
  const auto clip = [](float value, int size) {
    return static_cast<int>(std::clamp(value, 0.0F, static_cast<float>(size)));
  };
  return {clip(std::min(segment.from.x, segment.to.x) - reach, canvas.width),
          clip(std::min(segment.from.y, segment.to.y) - reach, canvas.height),
          clip(std::max(segment.from.x, segment.to.x) + reach + 1, canvas.width),
          clip(std::max(segment.from.y, segment.to.y) + reach + 1, canvas.height)};
}

}  // namespace

std::string drawable_name(std::string_view utf8, int class_id) {
  std::string text;
  bool complete = true;
  while (!utf8.empty()) {
    const char32_t code = take_code_point(utf8);
    if (code >= ' ' && code <= '~') {
      text += static_cast<char>(code);
    } else if (code == U'\u00DF') {
      text += "ss";
    } else if (code >= kFirstAccented && code - kFirstAccented < kPlainLetters.size()) {
      text += kPlainLetters[code - kFirstAccented];
    } else if (code == '\t' || code == U'\u00A0') {
      text += ' ';
    } else if (code < U'\u0300' || code > U'\u036F') {  // Those are accents that follow their letter.
      complete = false;
    }
  }
  text.erase(text.find_last_not_of(' ') + 1);
  text.erase(0, text.find_first_not_of(' '));
  if (complete && !text.empty()) return text;
  return "#" + std::to_string(class_id) + (text.empty() ? "" : " " + text);
}

int text_width(std::string_view text, int size) {
  const Metrics metrics(size);
  int width = 0;
  for (const char letter : text) width += metrics.advance(glyph(letter));
  return std::max(0, width - static_cast<int>(metrics.gap));
}

void draw_text(const Canvas& canvas, std::string_view text, int x, int y, int size, Colour colour,
               TextDirection direction) {
  const Metrics metrics(size);
  int start = 0;
  const auto place = [&](Point point) {
    const float along = static_cast<float>(start) + metrics.pen / 2 + point.x * metrics.scale;
    const float up = metrics.pen / 2 + point.y * metrics.scale;
    const Point shift = direction == TextDirection::rightwards ? Point{along, -up} : Point{-up, -along};
    return Point{static_cast<float>(x) + shift.x, static_cast<float>(y) + shift.y};
  };
  std::vector<Segment> segments;
  for (const char letter : text) {
    const Glyph& shape = glyph(letter);
    segments.clear();
    for (const Segment& segment : shape.segments) segments.push_back({place(segment.from), place(segment.to)});
    draw_segments(canvas, segments, metrics.pen, colour);
    start += metrics.advance(shape);
  }
}

void draw_segments(const Canvas& canvas, const std::vector<Segment>& segments, float thickness, Colour colour) {
  if (segments.empty()) return;
  const float reach = thickness / 2 + 0.5F;
  Area all = area_of(segments.front(), reach, canvas);
  for (const Segment& segment : segments) {
    const Area area = area_of(segment, reach, canvas);
    all = {std::min(all.left, area.left), std::min(all.top, area.top), std::max(all.right, area.right),
           std::max(all.bottom, area.bottom)};
  }

  // Each pixel is blended once, by its nearest segment, or the joints would show.
  const auto row = static_cast<std::size_t>(all.right - all.left);
  std::vector<float> coverage(row * (all.bottom - all.top));
  const auto covered = [&](int x, int y) -> float& { return coverage[(y - all.top) * row + (x - all.left)]; };
  for (const Segment& segment : segments) {
    const Area area = area_of(segment, reach, canvas);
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

}  // namespace detector
