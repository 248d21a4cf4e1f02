// A place in a picture.
#pragma once

namespace detector {

/// In fractions of the picture, from its top left, unless its user says otherwise.
struct Point {
  float x = 0;
  float y = 0;
};

}  // namespace detector
