// What the user chooses about drawings.
#pragma once

namespace detector {

struct DrawStyle {
  bool marks = true;  ///< Boxes, labels, trails and counts.
};

}  // namespace detector
