// data.yaml, as Ultralytics, Roboflow and CVAT write it.
#pragma once

#include <string>

#include "io/datasets/splits.h"

namespace detector::io {

bool is_yaml_name(const std::string& path);

/// Gives the data set the form of the file's labels and, unless it has some, the file's classes. Throws Error.
void describe_from_yaml(const std::string& path, Dataset& dataset);

/// `callbacks` must outlive the result. Throws Error.
Splits yaml_splits(const std::string& path, const Callbacks& callbacks);

}  // namespace detector::io
