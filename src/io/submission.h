// Result files for the scoring programs of VOC and COCO.
#pragma once

#include <optional>
#include <string>

#include "io/dataset.h"

namespace detector::io {

struct SubmissionOptions {
  std::string name;      ///< Of the file, or what each class's file starts with. Empty takes Darknet's.
  DetectOptions detect;  ///< Its threshold is not read.
  std::optional<TileOptions> tiling;
  bool darknet_nms = true;  ///< Suppresses as Darknet's `valid` does, rather than as the model does elsewhere.
};

/// Detects in the pictures, and writes to the data set's `results` folder in its `eval` format. Throws Error.
void write_submission(const Model& model, Dataset& dataset, const SubmissionOptions& options, const OutputGuard& guard,
                      const Callbacks& callbacks);

}  // namespace detector::io
