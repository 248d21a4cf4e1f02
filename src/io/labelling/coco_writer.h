// Detections as the annotations of a COCO data set, in memory that does not grow with them. Methods throw Error.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "detector/model.h"
#include "io/scratch.h"

namespace detector::io {

class CocoWriter {
 public:
  /// Each detection has its best class, and ends at the picture's edge. A mask or a rotated box becomes a polygon.
  void add(const std::string& file_name, int width, int height, const std::vector<Detection>& detections);

  void write(const std::string& path, const std::string& description, const ModelInfo& model) const;

 private:
  struct Array {
    Scratch items;
    std::size_t size = 0;

    /// Adds an object, whose id counts from 1.
    void add(const std::string& members);
  };

  Array images_;
  Array annotations_;
};

}  // namespace detector::io
