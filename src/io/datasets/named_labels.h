// What COCO's and VOC's labels share: classes by name, and boxes in pixels.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/dataset.h"
#include "vision/box_tree.h"

namespace detector::io {

class ClassNumbers {
 public:
  explicit ClassNumbers(const ClassNames& classes);

  /// By the very name, or else in another letter case.
  std::optional<int> find(const std::string& name) const;

  /// The same, but throws an Error for a label at that place.
  int of(const std::string& name, const Location& at) const;

 private:
  std::string file_;
  std::map<std::string, int> exact_;
  std::map<std::string, int> lower_;
};

/// The size that the labels state, or else the picture's own, upright. Throws Error.
PictureSize size_for_labels(const std::string& picture, PictureSize stated, const std::string& labels);

/// Warns if the data set's boxes do not look like pixels of its pictures.
void check_units(const Dataset& dataset, const LogSink& log);

Box in_fractions(const Edges& pixels, PictureSize size);

}  // namespace detector::io
