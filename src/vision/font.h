// Text on a canvas. Text is UTF-8, and a `size` is the height of a capital in pixels.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "vision/canvas.h"

namespace detector {

enum class TextDirection { rightwards, upwards };

/// Characters are set one by one from left to right, without shaping. One that the font lacks comes from another
/// installed font, or else from the built-in one. Several threads may use a font at once.
class Font {
 public:
  /// A file, an installed family, "builtin", or "" for the system's sans-serif font. It is loaded once, and lives as
  /// long as the process. Throws Error, but never for "".
  static const Font& named(const std::string& name = "");

  ~Font();

  /// A name in the characters that can be drawn, cut to `longest` of them. If some cannot be, `stand_in` goes first.
  std::string drawable(std::string_view name, const std::string& stand_in, std::size_t longest) const;

  int width(std::string_view text, int size) const;

  /// With "..." in place of its end, if it is wider than `most` pixels.
  std::string shortened(std::string text, int size, int most) const;

  /// (x, y) is where the baseline starts.
  void draw(const Canvas& canvas, std::string_view text, int x, int y, int size, Colour colour,
            TextDirection direction = TextDirection::rightwards) const;

 private:
  explicit Font(const std::string& name);

  class Glyphs;
  std::unique_ptr<Glyphs> glyphs_;
};

}  // namespace detector
