// Lines and zones as users write them: "gate=0,0.5,1,0.5", where the name may be left out.
#pragma once

#include <string>
#include <vector>

#include "detector/tracking.h"

namespace detector::io {

// `what` is how a message calls the setting, such as "-count_line". All throw UsageError.

CountLine parse_line(const std::string& text, const std::string& what);
CountZone parse_zone(const std::string& text, const std::string& what);

/// Throws if two have one name, since their events could not be told apart.
void check_place_names(const std::vector<CountLine>& lines, const std::vector<CountZone>& zones);

}  // namespace detector::io
