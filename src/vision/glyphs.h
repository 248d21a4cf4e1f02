// The built-in font, for a system or a build without another: printable ASCII as the paths of a round pen.
#pragma once

#include <string>

#include "vision/font_file.h"

namespace detector {

/// A character in ASCII, where a Latin letter loses its accent. Empty for any other.
std::string builtin_spelling(char32_t code);

/// `size` is the height of a capital. Anything but printable ASCII gives the question mark.
GlyphImage render_builtin(char32_t code, int size);

}  // namespace detector
