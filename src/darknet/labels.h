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
};

/// Which lines a file may have beside boxes: polygons, boxes with that many keypoints, or corners.
struct LabelForm {
  Task task = Task::detect;
  int keypoints = 0;
};

/// Nothing if there is no such file; the caller says what that means. As in Darknet, reading stops at a malformed
/// record, here with a warning. A class that is negative, or not below a positive `classes`, is an Error. A
/// line of the `form` gives its upright box.
std::optional<std::vector<Label>> read_labels(const std::string& path, int classes, const LogSink& log,
                                              const LabelForm& form = {});

}  // namespace detector::darknet
