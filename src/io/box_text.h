// Boxes as the lines that Darknet prints.
#pragma once

#include <string>
#include <vector>

#include "detector/types.h"
#include "vision/tallies.h"

namespace detector::io {

/// The lines of `test`, for a picture of that size: by left edge, and one for each class of a box.
std::string test_box_lines(const std::vector<Detection>& detections, const std::vector<std::string>& names, int width,
                           int height, bool ext_output);

/// The lines of `demo`: one for each box, with all its classes.
std::string demo_box_lines(const std::vector<Detection>& detections, const std::vector<std::string>& names, int width,
                           int height, bool ext_output);

/// A line for each counting line and zone.
std::string count_lines(const Tallies& counts, const std::vector<std::string>& names);

}  // namespace detector::io
