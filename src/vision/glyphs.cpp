#include "vision/glyphs.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "vision/draw_shapes.h"

namespace detector {
namespace {

// Glyphs stand on y = 0 and capitals reach this height; y points up.
constexpr float kGlyphCapital = 14;

struct Glyph {
  std::vector<Segment> segments;
  float width = 0;
};

// The plain letter for each of U+00C0 to U+017F.
constexpr char32_t kFirstAccented = 0xC0;
constexpr std::string_view kPlainLetters =
    "AAAAAAACEEEEIIIIDNOOOOOxOUUUUYPsaaaaaaaceeeeiiiidnooooo/ouuuuypy"
    "AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIiIiJjKkkLlLlLlL"
    "lLlNnNnNnnNnOoOoOoOoRrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs";
static_assert(kFirstAccented + kPlainLetters.size() == 0x180);

// Each row is a letter, then strokes separated by ";". A stroke is a run of points "x,y". One marked "~" is a corner
// that the pen rounds off: it pulls a parabola towards itself. Small letters are 10 high.
constexpr const char* kShapes[] = {
    "! 0,14 0,5; 0,0.6 0,0",
    "\" 0,14 0,10; 4,14 4,10",
    "# 4,14 2,0; 9,14 7,0; 1,10 11,10; 0,4 10,4",
    "$ 8,11 ~7,13 4,13 ~0,13 0,10 ~0,8 4,7 ~8,6 8,4 ~8,1 4,1 ~1,1 0,3; 4,15 4,-1",
    "% 0,11 ~0,14 ~5,14 ~5,8 ~0,8 0,11; 9,3 ~9,6 ~14,6 ~14,0 ~9,0 9,3; 11,14 3,0",
    "& 11,0 3,9 ~1,11 ~2,14 ~7,14 ~8,10 4,8 ~0,6 0,4 ~0,0 4,0 ~9,0 10,7",
    "' 0,14 0,10",
    "( 3,15 ~0,11 0,6 ~0,1 3,-3",
    ") 0,15 ~3,11 3,6 ~3,1 0,-3",
    "* 3,14 3,7; 0,12.3 6,8.7; 0,8.7 6,12.3",
    "+ 0,6 8,6; 4,10 4,2",
    ", 1,1 1,0 0,-3",
    "- 0,5 5,5",
    ". 0,0.6 0,0",
    "/ 0,-1 6,14",
    "0 0,7 ~0,14 ~8,14 ~8,0 ~0,0 0,7",
    "1 0,11 4,14 4,0; 0,0 8,0",
    "2 0,11.5 ~1,14 4,14 ~8,14 8,10 ~8,8 5,5 0,0 8,0",
    "3 0,12.5 ~1.5,14 4,14 ~7.5,14 7.5,11 ~7.5,7.5 3,7.5 ~8,7.5 8,4 ~8,0 4,0 ~1,0 0,1.5",
    "4 7,0 7,14 0,4 9,4",
    "5 7.5,14 1,14 0.5,8 ~2,9 4,9 ~8,9 8,4.5 ~8,0 4,0 ~1,0 0,1.5",
    "6 7,13.3 ~6,14 5,14 ~0,14 0,6 ~0,0 4,0 ~8,0 ~8,9 4,9 ~1,9 0,6",
    "7 0,14 8,14 3,0",
    "8 4,7.5 ~0.5,7.5 ~0.5,14 ~7.5,14 ~7.5,7.5 4,7.5 ~0,7.5 ~0,0 ~8,0 ~8,7.5 4,7.5",
    "9 1,0.7 ~2,0 3,0 ~8,0 8,8 ~8,14 4,14 ~0,14 ~0,5 4,5 ~7,5 8,8",
    ": 0,9 0,8.4; 0,0.6 0,0",
    "; 1,9 1,8.4; 1,1 1,0 0,-3",
    "< 8,10 0,6 8,2",
    "= 0,8.5 8,8.5; 0,3.5 8,3.5",
    "> 0,10 8,6 0,2",
    "? 0,12.5 ~1,14 3.5,14 ~7,14 7,11 ~7,9 5,8 ~3,7 3,5; 3,0.6 3,0",
    "@ 10,6 ~10,9 ~4,9 ~4,2 ~10,2 10,6; 10,9 10,4 ~10,2 ~14,2 14,7 ~14,13 ~0,13 ~0,-2 7,-2 10,-2",
    "A 0,0 5.5,14 11,0; 1.7,4 9.3,4",
    "B 0,7.5 4,7.5 ~8,7.5 ~8,14 4,14 0,14 0,0 4.5,0 ~9,0 ~9,7.5 4,7.5",
    "C 10,12 ~8.5,14 6,14 ~0,14 ~0,0 6,0 ~8.5,0 10,2",
    "D 0,0 0,14 3,14 ~10,14 ~10,0 3,0 0,0",
    "E 8,14 0,14 0,0 8,0; 0,7.3 7,7.3",
    "F 8,14 0,14 0,0; 0,7.3 7,7.3",
    "G 10,12 ~8.5,14 6,14 ~0,14 ~0,0 6,0 ~9,0 10.5,1.5 10.5,6.5 6,6.5",
    "H 0,0 0,14; 10,0 10,14; 0,7.3 10,7.3",
    "I 2,0 2,14; 0,0 4,0; 0,14 4,14",
    "J 6,14 6,4 ~6,0 3,0 ~1,0 0,1.5",
    "K 0,0 0,14; 9,14 0,5; 3,8 9,0",
    "L 0,14 0,0 8,0",
    "M 0,0 0,14 6,3 12,14 12,0",
    "N 0,0 0,14 10,0 10,14",
    "O 0,7 ~0,14 ~11,14 ~11,0 ~0,0 0,7",
    "P 0,0 0,14 4,14 ~9,14 ~9,6 4,6 0,6",
    "Q 0,7 ~0,14 ~11,14 ~11,0 ~0,0 0,7; 6.5,3 11,-2",
    "R 0,0 0,14 4,14 ~8.5,14 ~8.5,6.5 4,6.5 0,6.5; 4.5,6.5 9,0",
    "S 8.5,12.3 ~7,14 4.5,14 ~0.3,14 0.3,10.7 ~0.3,8.3 4.5,7.2 ~9,6 9,3.5 ~9,0 4.5,0 ~1.5,0 0,2",
    "T 0,14 10,14; 5,14 5,0",
    "U 0,14 0,5 ~0,0 ~10,0 10,5 10,14",
    "V 0,14 5.5,0 11,14",
    "W 0,14 3.5,0 7.5,13 11.5,0 15,14",
    "X 0,0 10,14; 0,14 10,0",
    "Y 0,14 5,6.5 10,14; 5,6.5 5,0",
    "Z 0,14 9,14 0,0 9,0",
    "[ 3,15 0,15 0,-3 3,-3",
    "\\ 0,14 6,-1",
    "] 0,15 3,15 3,-3 0,-3",
    "^ 0,9 4,14 8,9",
    "_ 0,-3 8,-3",
    "` 0,15 2,12.5",
    "a 1,9.2 ~2.3,10 4,10 ~7.5,10 7.5,6.5 7.5,0; 7.5,5.7 4,5.7 ~0,5.7 ~0,0 3,0 ~6,0 7.5,2.5",
    "b 0,14.5 0,0; 0,7 ~1.5,10 4,10 ~8,10 ~8,0 4,0 ~1.5,0 0,3",
    "c 7,9 ~6,10 4.3,10 ~0,10 ~0,0 4.3,0 ~6,0 7,1",
    "d 8,14.5 8,0; 8,7 ~6.5,10 4,10 ~0,10 ~0,0 4,0 ~6.5,0 8,3",
    "e 0,5.3 8,5.3 ~8,10 4,10 ~0,10 ~0,0 4.5,0 ~6.3,0 7.5,1",
    "f 6,14.5 5,14.5 ~2,14.5 2,11.5 2,0; 0,10 5.5,10",
    "g 8,10 8,0 ~8,-4 4,-4 ~2,-4 1,-3.2; 8,7 ~6.5,10 4,10 ~0,10 ~0,0.5 4,0.5 ~6.5,0.5 8,3.5",
    "h 0,14.5 0,0; 0,7 ~1.5,10 4.3,10 ~7.5,10 7.5,6.5 7.5,0",
    "i 0,10 0,0; 0,14.5 0,14",
    "j 2,10 2,-1.5 ~2,-4 0,-4; 2,14.5 2,14",
    "k 0,14.5 0,0; 6.5,10 0,3.7; 2.3,5.7 7,0",
    "l 0,14.5 0,2 ~0,0 2,0",
    "m 0,10 0,0; 0,7 ~1,10 3.7,10 ~6.5,10 6.5,7 6.5,0; 6.5,7 ~7.5,10 10.2,10 ~13,10 13,7 13,0",
    "n 0,10 0,0; 0,7 ~1.5,10 4.3,10 ~7.5,10 7.5,6.5 7.5,0",
    "o 0,5 ~0,10 ~8.3,10 ~8.3,0 ~0,0 0,5",
    "p 0,10 0,-4; 0,7 ~1.5,10 4,10 ~8,10 ~8,0 4,0 ~1.5,0 0,3",
    "q 8,10 8,-4; 8,7 ~6.5,10 4,10 ~0,10 ~0,0 4,0 ~6.5,0 8,3",
    "r 0,10 0,0; 0,6 ~1,10 5,10",
    "s 6.5,9.2 ~5.3,10 3.5,10 ~0.2,10 0.2,7.6 ~0.2,5.8 3.5,5.1 ~7,4.4 7,2.5 ~7,0 3.5,0 ~1.3,0 0,1",
    "t 2,13 2,2.7 ~2,0 4.5,0 5.5,0; 0,10 5.5,10",
    "u 7.5,10 7.5,0; 7.5,3 ~6,0 3.2,0 ~0,0 0,3.5 0,10",
    "v 0,10 4,0 8,10",
    "w 0,10 3,0 6,9.5 9,0 12,10",
    "x 0,0 7.5,10; 0,10 7.5,0",
    "y 0,10 4.1,0; 8,10 3.5,-2 ~2.7,-4 0.7,-4",
    "z 0,10 7,10 0,0 7,0",
    "{ 5,15 ~2.5,15 2.5,12 2.5,9 ~2.5,6 0,6 ~2.5,6 2.5,3 2.5,0 ~2.5,-3 5,-3",
    "| 0,15 0,-4",
    "} 0,15 ~2.5,15 2.5,12 2.5,9 ~2.5,6 5,6 ~2.5,6 2.5,3 2.5,0 ~2.5,-3 0,-3",
    "~ 0,5.5 ~2,8.5 4.5,6 ~7,3.5 9,6.5",
};

constexpr char kFirstLetter = ' ';
constexpr char kLastLetter = '~';
constexpr float kSpaceWidth = 2;
static_assert(std::size(kShapes) == kLastLetter - kFirstLetter);

struct Knot {
  Point at;
  bool rounded = false;
};

Point between(Point a, Point b, float share) { return {a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share}; }

std::vector<Knot> parse_stroke(const std::string& text) {
  std::istringstream words(text);
  words.imbue(std::locale::classic());
  std::vector<Knot> knots;
  for (char comma = 0; (words >> std::ws).good();) {
    Knot& knot = knots.emplace_back();
    knot.rounded = words.peek() == '~';
    words.ignore(knot.rounded ? 1 : 0) >> knot.at.x >> comma >> knot.at.y;
  }
  return knots;
}

void add_stroke(const std::vector<Knot>& knots, Glyph& shape) {
  constexpr int kCurveSteps = 6;
  Point pen = knots.front().at;
  const auto move_to = [&](Point target) {
    shape.segments.push_back({pen, target});
    shape.width = std::max({shape.width, pen.x, target.x});
    pen = target;
  };
  for (std::size_t i = 1; i < knots.size(); ++i) {
    if (!knots[i].rounded) {
      if (!knots[i - 1].rounded) move_to(knots[i].at);
      continue;
    }
    const Point start = pen;
    const Point corner = knots[i].at;
    const Point end = between(corner, knots[i + 1].at, knots[i + 1].rounded ? 0.5F : 1.0F);
    for (int step = 1; step <= kCurveSteps; ++step) {
      const float share = static_cast<float>(step) / kCurveSteps;
      move_to(between(between(start, corner, share), between(corner, end, share), share));
    }
  }
}

std::vector<Glyph> make_glyphs() {
  std::vector<Glyph> glyphs(std::size(kShapes) + 1);
  glyphs.front().width = kSpaceWidth;
  for (const char* row : kShapes) {
    std::istringstream strokes(row + 1);
    for (std::string stroke; std::getline(strokes, stroke, ';');) {
      add_stroke(parse_stroke(stroke), glyphs[row[0] - kFirstLetter]);
    }
  }
  return glyphs;
}

}  // namespace

std::string builtin_spelling(char32_t code) {
  if (code >= kFirstLetter && code <= kLastLetter) return {static_cast<char>(code)};
  if (code == U'\u00DF') return "ss";
  if (code == U'\u00A0') return " ";
  if (code < kFirstAccented || code - kFirstAccented >= kPlainLetters.size()) return "";
  return {kPlainLetters[code - kFirstAccented]};
}

GlyphImage render_builtin(char32_t code, int size) {
  static const std::vector<Glyph> glyphs = make_glyphs();
  const Glyph& shape = glyphs[(code >= kFirstLetter && code <= kLastLetter ? code : U'?') - kFirstLetter];
  const float pen = std::max(1.1F, static_cast<float>(size) / 8.5F);
  const float scale = (static_cast<float>(size) - pen) / kGlyphCapital;
  GlyphImage image;
  // Whole pixels, so that a letter looks the same wherever it stands.
  image.advance = std::round(shape.width * scale + pen + std::max(1.3F, 1.2F * pen));
  image.width = static_cast<int>(image.advance) + 1;
  image.top = -size - size / 2;
  image.height = 2 * size;
  image.coverage.resize(static_cast<std::size_t>(image.width) * image.height);
  const auto place = [&](Point point) {
    return Point{pen / 2 + point.x * scale, static_cast<float>(-image.top) - pen / 2 - point.y * scale};
  };
  std::vector<Segment> segments;
  segments.reserve(shape.segments.size());
  for (const Segment& segment : shape.segments) segments.push_back({place(segment.from), place(segment.to)});
  draw_segments({image.coverage.data(), image.width, image.height, PixelFormat::grey}, segments, pen, kWhite);
  return image;
}

}  // namespace detector
