// TIFF's tags, which EXIF also uses, and the orientation that they record.
#pragma once

#include <cstdint>
#include <string_view>

#include "detector/image.h"

namespace detector {

/// The first value of a whole-number tag in the first directory of TIFF or BigTIFF data; 0 if there is none.
std::uint64_t tiff_tag(std::string_view tiff, unsigned tag);

/// From 1 (upright) to 8, for EXIF data with or without its "Exif\0\0" prefix. Damaged data gives 1.
int exif_orientation(std::string_view exif);

/// A packed copy of `stored`, which has that orientation, turned upright.
Image turn_upright(const ImageView& stored, int orientation);

}  // namespace detector
