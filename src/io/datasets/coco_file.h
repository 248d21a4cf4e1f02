// What a COCO file says of boxes.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace detector::io {

struct CocoImage {
  std::string id;  ///< As JSON text.
  std::string file_name;
  int width = 0;  ///< 0 if the file does not say.
  int height = 0;
};

struct CocoCategory {
  std::string id;  ///< As JSON text.
  std::string name;
  std::string supercategory;
};

struct CocoAnnotation {
  std::size_t image = 0;  ///< Places in the file's lists.
  std::size_t category = 0;
  float bbox[4] = {};  ///< Left, top, width and height, in pixels.
  float area = -1;     ///< Negative if the file does not say.
  bool crowd = false;
};

struct CocoFile {
  std::vector<CocoImage> images;
  std::vector<CocoCategory> categories;  ///< By id, if the ids are numbers.
  std::vector<CocoAnnotation> annotations;
};

/// Keeps nothing of polygons and the like. Throws an Error that names the line and the entry.
CocoFile read_coco_file(const std::string& path);

}  // namespace detector::io
