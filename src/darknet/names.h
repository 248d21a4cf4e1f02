// Class names.
#pragma once

#include <string>
#include <vector>

#include "detector/error.h"

namespace detector::darknet {

/// Throws for a .yaml or .yml file, such as Ultralytics' data.yaml, whose lines would pass for names.
void refuse_yaml(const std::string& path);

/// Reads a .names file, or the one that a .data file points to.
std::vector<std::string> read_names(const std::string& path, const LogSink& log);

/// Exactly `classes` names: a count that differs draws a warning, and a class without a name is called by its number.
/// `path` may be empty.
std::vector<std::string> class_names(const std::string& path, int classes, const LogSink& log);

}  // namespace detector::darknet
