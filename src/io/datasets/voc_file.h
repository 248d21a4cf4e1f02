// What one of VOC's XML files says of boxes.
#pragma once

#include <string>
#include <vector>

#include "engine/sizing.h"
#include "vision/box_tree.h"

namespace detector::io {

struct VocObject {
  std::string name;
  int line = 0;
  Edges edges;  ///< In pixels, as written.
  bool difficult = false;
};

struct VocFile {
  std::string path;
  PictureSize size;  ///< 0 if the file does not say.
  std::vector<VocObject> objects;
};

/// Throws an Error that names the file and the line.
VocFile read_voc_file(const std::string& path);

}  // namespace detector::io
