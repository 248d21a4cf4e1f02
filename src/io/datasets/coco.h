// Data sets in COCO's format: a JSON file for each split.
#pragma once

#include <string>
#include <vector>

#include "io/datasets/splits.h"

namespace detector::io {

/// By its name and its first few kilobytes.
bool looks_like_coco(const std::string& path);

/// A COCO file whose pictures could be in the folder of this one; empty if there is none.
std::string coco_file_near(const std::string& picture);

/// The file, and those that are named or placed like it but for the split. The input of `choice`, if it has one, is the
/// pictures' folder. Throws Error.
Splits coco_splits(const std::string& path, const DatasetChoice& choice);

/// From those of a folder's files that look like COCO's, if any do.
Splits coco_splits_among(const std::string& folder, const std::vector<std::string>& files, const DatasetChoice& choice);

}  // namespace detector::io
