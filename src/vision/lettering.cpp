#include "vision/lettering.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "vision/colours.h"
#include "vision/font_file.h"

namespace detector {
namespace {

int rounded(double value) { return static_cast<int>(std::lround(value)); }

double mean_side(const Canvas& canvas) { return std::sqrt(static_cast<double>(canvas.width) * canvas.height); }

int letter_size(const Canvas& canvas, const DrawStyle& style) {
  if (style.font_size > 0) return rounded(static_cast<float>(style.font_size) * kCapitalsInAnEm);
  return std::clamp(rounded(mean_side(canvas) / 76), 10, kMaxFontSize);
}

// Room for accents above the capitals, and for tails below the baseline.
int margin(int size) { return (size + 2) / 3; }

}  // namespace

int line_width_for(const Canvas& canvas, const DrawStyle& style) {
  if (style.line_width > 0) return style.line_width;
  return std::max(mean_side(canvas) < 160 ? 1 : 2, rounded(mean_side(canvas) / 450));
}

Lettering::Lettering(const Canvas& canvas, const DrawStyle& style)
    : font(Font::named(style.font)),
      size(letter_size(canvas, style)),
      small_size(style.font_size > 0 ? size : std::max(8, rounded(0.75 * size))),
      line_width(line_width_for(canvas, style)) {}

Caption Lettering::caption(std::string text, int letters) const {
  const int width = font.width(text, letters) + 2 * margin(letters);
  return {std::move(text), letters, width, letters + 2 * margin(letters) + 1};
}

void Lettering::draw(const Canvas& canvas, const Caption& caption, const Rect& plate, Colour colour) const {
  const int edge = margin(caption.size);
  canvas.fill(plate.left, plate.top, plate.right, plate.bottom, colour);
  font.draw(canvas, caption.text, plate.left + edge, plate.top + edge + caption.size, caption.size,
            text_colour_on(colour));
}

}  // namespace detector
