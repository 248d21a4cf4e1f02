// Colours that tell classes and tracks apart.
#pragma once

#include <cstdint>

#include "vision/canvas.h"

namespace detector {

/// The lower two ids are, the more their colours differ. The colours repeat after 128 classes.
Colour class_colour(int class_id);

/// Any 20 ids in a row have clearly different colours.
Colour track_colour(std::int64_t id);

/// Black or white. By WCAG's measure the contrast is above 3 on any colour.
Colour text_colour_on(Colour background);

/// A `share` of 0 gives `from`, and 1 gives `to`.
Colour mix(Colour from, Colour to, double share);

}  // namespace detector
