// The font and the sizes that one picture is drawn with, and text on a plate.
#pragma once

#include <string>

#include "vision/canvas.h"
#include "vision/draw_style.h"
#include "vision/font.h"

namespace detector {

struct Caption {
  std::string text;
  int size = 0;   ///< The height of a capital.
  int width = 0;  ///< Of the plate, as is `height`.
  int height = 0;
};

/// What the style leaves open grows with the picture.
struct Lettering {
  Lettering(const Canvas& canvas, const DrawStyle& style);

  Caption caption(std::string text, int letters) const;
  void draw(const Canvas& canvas, const Caption& caption, const Rect& plate, Colour colour) const;

  const Font& font;
  int size;        ///< The height of a capital.
  int small_size;  ///< For small boxes.
  int line_width;
};

/// The width of lines, which needs no font.
int line_width_for(const Canvas& canvas, const DrawStyle& style);

}  // namespace detector
