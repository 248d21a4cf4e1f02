// The engine's detections as NumPy arrays with a row for each box and class, and back.
#pragma once

#include <cstdint>
#include <vector>

#include "detector/types.h"

namespace detector::python {

/// The boxes of one picture, as the engine has them.
struct Detections {
  std::vector<Detection> detections;
  int width = 0;
  int height = 0;
  std::vector<std::int64_t> ids;  ///< For each detection, if they are tracked.
  bool is_ordered = false;        ///< The rows keep the detections' order, rather than having the surest first.
};

}  // namespace detector::python
