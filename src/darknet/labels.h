// Label files: the true boxes of one image.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "detector/error.h"
#include "detector/types.h"

namespace detector::darknet {

struct Label {
  int class_id = 0;
  Box box;
  bool from_polygon = false;
};

/// How to take a long line: for `pose`, as a box with that many keypoints; otherwise as a polygon, or four corners.
struct LabelForm {
  Task task = Task::detect;
  int keypoints = 0;
  bool strict = false;  ///< What would draw a warning is an Error.
};

/// Nothing if there is no such file; the caller says what that means. As in Darknet, reading stops at a malformed
/// record, here with a warning. A class that is negative, or not below a positive `classes`, is an Error. A
/// line of the `form` gives its upright box, and a sixth number, such as a score, is passed over.
std::optional<std::vector<Label>> read_labels(const std::string& path, int classes, const LogSink& log,
                                              const LabelForm& form = {});

}  // namespace detector::darknet
