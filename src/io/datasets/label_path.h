// The one rule for where a picture's labels are.
#pragma once

#include <string>
#include <vector>

namespace detector::io {

/// The picture's .txt label files that exist, in the order in which they count: Darknet's place, beside the picture,
/// then in a labels/ that stands beside one of the images/ or JPEGImages/ above it.
std::vector<std::string> label_files(const std::string& picture);

/// The first of `label_files`. If there is none, where a new one belongs: in such a labels/ if that folder exists, or
/// else in Darknet's place.
std::string label_file(const std::string& picture);

/// The picture's VOC .xml file, beside it or in an Annotations/ that stands as labels/ would. Empty if there is none.
std::string voc_label_file(const std::string& picture);

}  // namespace detector::io
