// How classes appear in pictures and in text.
#pragma once

#include <string>
#include <vector>

#include "detector/types.h"

namespace detector {

class Font;

/// Darknet leaves a class whose name starts with "dont_show" out of pictures, stdout and JSON.
inline bool is_hidden_class(const std::string& name) { return name.rfind("dont_show", 0) == 0; }

/// The classes of a box that are not hidden: the best first, then the others by id.
std::vector<ClassScore> shown_scores(const Detection& detection, const std::vector<std::string>& names);

/// A class's name as a picture can show it. "class 12" stands in for characters that no font has.
std::string label_name(const Font& font, const std::vector<std::string>& names, int class_id);

}  // namespace detector
