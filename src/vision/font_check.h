// Telling a whole font from a damaged one.
#pragma once

#include <cstddef>
#include <string_view>

#include "vision/font_search.h"

namespace detector {

/// Where the font starts in the file's bytes. Throws Error unless the tables that are read have their checksums.
std::size_t check_font(std::string_view bytes, const FontPlace& place);

}  // namespace detector
