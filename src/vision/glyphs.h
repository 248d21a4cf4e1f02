// The built-in font: printable ASCII as the paths of a round pen.
#pragma once

#include <vector>

#include "detector/point.h"

namespace detector {

/// Glyphs stand on y = 0 and capitals reach this height; y points up.
constexpr float kGlyphCapital = 14;
constexpr float kGlyphDescent = 4;

struct Segment {
  Point from;
  Point to;
};

struct Glyph {
  std::vector<Segment> segments;
  float width = 0;
};

/// Anything but printable ASCII gives the question mark.
const Glyph& glyph(char letter);

}  // namespace detector
