// Asking fontconfig for the installed fonts. It is loaded on first use.
#pragma once

#include <string>
#include <vector>

namespace detector {

struct FontPlace {
  std::string path;
  int index = 0;  ///< In a collection.
};

/// The outline fonts that have this character, the nearest to `family` first. An empty family is the system's
/// sans-serif one. Throws Error without fontconfig.
std::vector<FontPlace> fonts_with(char32_t code, const std::string& family);

/// The regular font of an installed family, or of "sans-serif", "serif" or "monospace". Throws Error if there is none.
FontPlace font_of_family(const std::string& family);

}  // namespace detector
