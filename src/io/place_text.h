// Lines and zones as users write them: "gate=0,0.5,1,0.5", where the name may be left out.
#pragma once

#include <string>
#include <vector>

#include "vision/tallies.h"

namespace detector::io {

// `what` is how a message calls the setting, such as "-count_line". All throw UsageError.

NamedLine parse_line(const std::string& text, const std::string& what);
NamedZone parse_zone(const std::string& text, const std::string& what);

/// `name`, or else such as "line 1" or "zone 2".
std::string place_name(const std::string& name, bool line, std::size_t index);

/// Throws if two have one `place_name`, since their events could not be told apart.
void check_place_names(const std::vector<NamedLine>& lines, const std::vector<NamedZone>& zones);

}  // namespace detector::io
