// A TrueType or OpenType font. Our only contact with stb_truetype.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "vision/font_search.h"

namespace detector {

/// The usual height of a capital, as a share of the em.
constexpr float kCapitalsInAnEm = 0.72F;

/// A character at one size, in pixels from the pen's place on the baseline; y points down.
struct GlyphImage {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
  float advance = 0;
  std::vector<std::uint8_t> coverage;
};

class FontFile {
 public:
  /// Throws Error if the file is no font or is damaged, or if the build has no stb_truetype.
  explicit FontFile(const FontPlace& place);
  ~FontFile();

  bool has(char32_t code) const;

  /// `size` is the height of a capital. `shift` moves the character right by a part of a pixel.
  GlyphImage render(char32_t code, int size, float shift) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace detector
