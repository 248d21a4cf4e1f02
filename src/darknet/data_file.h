// .data files: where a data set's names, image lists and results are.
#pragma once

#include <optional>
#include <string>

#include "detector/error.h"

namespace detector::darknet {

/// Input paths have been through `resolve_path`, and are empty if the key is absent.
struct DataFile {
  std::string path;
  std::optional<int> classes;
  std::string names;  ///< `names`, or else `labels`, or else Darknet's data/names.list if that exists.
  std::string train;
  std::string valid;
  std::string test;
  std::string difficult;
  std::string results = "results";  ///< An output folder, so always relative to the working directory.
  std::string eval = "voc";         ///< "voc", "coco", "kitti", "bdd" or "imagenet".
};

DataFile read_data_file(const std::string& path, const LogSink& log);

}  // namespace detector::darknet
