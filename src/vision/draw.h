// Detections and their labels on a picture.
#pragma once

#include <cstdint>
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

/// A class's name as a picture can show it.
std::string label_name(const std::vector<std::string>& names, int class_id);

/// The height of a capital in pixels. It grows with the picture.
int letter_size(const Canvas& canvas);

/// `names` has one for each class. `track_ids` is empty or has one for each detection, which then starts its label.
void draw_detections(const Canvas& canvas, const std::vector<Detection>& detections,
                     const std::vector<std::string>& names, const std::vector<std::int64_t>& track_ids = {});

}  // namespace detector
