// Small copies of pictures.
#pragma once

#include "detector/image.h"

namespace detector {

/// At most `longer_side` pixels long, and never larger than `image`. Each pixel is the mean of those that it covers.
Image thumbnail(const Image& image, int longer_side);

}  // namespace detector
