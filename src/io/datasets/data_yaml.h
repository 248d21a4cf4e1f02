// data.yaml, as Ultralytics, Roboflow and CVAT write it.
#pragma once

#include <string>
#include <vector>

#include "io/datasets/splits.h"

namespace detector::io {

bool is_yaml_name(const std::string& path);

/// The first that is called data.yaml or dataset.yaml; empty if there is none.
std::string data_yaml_among(const std::vector<std::string>& files);

/// Whether the picture is in one of the file's splits. Throws Error.
bool yaml_lists(const std::string& path, const std::string& picture);

/// Gives the data set the form of the file's labels and, unless it has some, the file's classes. Throws Error.
void describe_from_yaml(const std::string& path, Dataset& dataset);

/// `callbacks` must outlive the result. Throws Error.
Splits yaml_splits(const std::string& path, const Callbacks& callbacks);

}  // namespace detector::io
