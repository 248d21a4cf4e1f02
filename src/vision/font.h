// Text and lines on a canvas.
#pragma once

#include <string>
#include <string_view>

#include "vision/canvas.h"
#include "vision/glyphs.h"

namespace detector {

/// A class's name in the letters that the font has. Latin letters lose their accents. If others are missing, as in
/// another script, the class's number stands in for them: "#12".
std::string drawable_name(std::string_view utf8, int class_id);

/// `size` is the height of a capital in pixels.
int text_width(std::string_view text, int size);

enum class TextDirection { rightwards, upwards };

/// (x, y) is where the baseline starts.
void draw_text(const Canvas& canvas, std::string_view text, int x, int y, int size, Colour colour,
               TextDirection direction = TextDirection::rightwards);

/// Anti-aliased, with round ends, in pixels from the top left.
void draw_segments(const Canvas& canvas, const std::vector<Segment>& segments, float thickness, Colour colour);

}  // namespace detector
