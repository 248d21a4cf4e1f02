// Boxes as DeepStack and CodeProject.AI give them.
#pragma once

#include <string>
#include <vector>

#include "detector/types.h"

namespace detector::server {

/// What came of one request's picture.
struct Finding {
  std::vector<Detection> detections;
  int width = 0;
  int height = 0;
  double wait_ms = 0;
  double decode_ms = 0;
  double detect_ms = 0;
};

/// A prediction for each class of each box, the best first. `most` of them, or all for 0.
std::string deepstack_json(const Finding& finding, const std::vector<std::string>& names, int most);

}  // namespace detector::server
