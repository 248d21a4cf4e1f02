// Boxes and labels on a picture.
#pragma once

#include <string>
#include <vector>

#include "detector/types.h"
#include "vision/canvas.h"

namespace detector {

/// Darknet leaves a class whose name starts with "dont_show" out of pictures, stdout and JSON.
inline bool is_hidden_class(const std::string& name) { return name.rfind("dont_show", 0) == 0; }

/// The classes of a box that are not hidden: the best first, then the others by id.
std::vector<ClassScore> shown_scores(const Detection& detection, const std::vector<std::string>& names);

/// A light colour, on which black text is legible. Neighbouring ids differ most.
Colour class_colour(int class_id);

/// Lines and letters grow with the picture. `names` has one for each class.
void draw_detections(const Canvas& canvas, const std::vector<Detection>& detections,
                     const std::vector<std::string>& names);

}  // namespace detector
