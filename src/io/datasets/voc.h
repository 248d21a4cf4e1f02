// Labels in VOC's format: an XML file for each picture.
#pragma once

#include <string>
#include <vector>

#include "io/dataset.h"

namespace detector::io {

/// Reads the labels of `dataset.pictures`. Unless the data set has classes, it gets those that occur in these files or
/// in those of `other_pictures`, in the order of the alphabet, so that all splits number them alike. Throws Error.
void read_voc_labels(Dataset& dataset, const std::vector<std::string>& other_pictures, const Callbacks& callbacks);

}  // namespace detector::io
