// Class names.
#pragma once

#include <string>
#include <vector>

#include "detector/error.h"

namespace detector::darknet {

/// Reads a .names file, or the one that a .data file points to.
std::vector<std::string> read_names(const std::string& path, const LogSink& log);

/// Exactly `classes` names: a count that differs draws a warning, and a class without a name is called by its number.
/// `path` may be empty.
std::vector<std::string> class_names(const std::string& path, int classes, const LogSink& log);

}  // namespace detector::darknet
