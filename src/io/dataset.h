// Pictures with labels, for scoring a model.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "darknet/data_file.h"
#include "darknet/labels.h"
#include "detector/model.h"
#include "detector/tiling.h"
#include "io/callbacks.h"
#include "io/class_match.h"
#include "io/output_guard.h"
#include "vision/precision.h"

namespace detector::io {

struct Dataset {
  darknet::DataFile data;  ///< The defaults if there is no .data file.
  std::vector<std::string> pictures;
  std::string source;               ///< For messages: the list, or the first input.
  bool failed = false;              ///< Something could not be read, which has been reported.
  std::optional<ClassMatch> match;  ///< Without it, the labels' classes are the model's.
};

enum class Split { train, valid };

/// The contents of the file, if it is named .data. Throws Error.
std::optional<darknet::DataFile> data_file(const std::string& path, const LogSink& log);

/// The pictures that `inputs` name, or else that list of the .data file. A folder without pictures stands for its
/// JPEGImages. Throws Error if there are none.
Dataset open_dataset(const std::string& data, const std::vector<std::string>& inputs, Split split,
                     const Callbacks& callbacks);

/// Sets `dataset.match` for a model that has class names of its own. `data` is the data set's .data or .names file; if
/// it is empty, a names file that lies with the pictures serves. Throws Error.
void match_classes_by_name(const ModelInfo& model, const std::string& data, Dataset& dataset, const LogSink& log);

/// The names of the classes that the labels use, and that `detect_all` gives.
const std::vector<std::string>& scored_names(const ModelInfo& model, const Dataset& dataset);

/// For each picture, with the objects of the `difficult` list if asked. A missing label file draws a warning. Throws
/// Error for a class that is not below a positive `classes`, and if no picture has any object.
std::vector<std::vector<Truth>> read_truths(const Dataset& dataset, int classes, bool with_difficult,
                                            const Callbacks& callbacks, const darknet::LabelForm& form = {});

/// Protects the model's files, and those that its .data file names.
void protect_model_files(const ModelFiles& files, OutputGuard& guard);

/// Protects the pictures and their label files.
void protect_dataset(const Dataset& dataset, OutputGuard& guard);

struct PictureResult {
  std::size_t index = 0;  ///< In Dataset::pictures.
  int width = 0;
  int height = 0;
  std::vector<Detection> detections;
};

/// Calls `use` for each picture, in order, without masks. One that cannot be read is reported and marks the data set
/// as failed; if none can, this throws.
void detect_all(const Model& model, const DetectOptions& options, const std::optional<TileOptions>& tiling,
                Dataset& dataset, const Callbacks& callbacks, const std::function<void(const PictureResult&)>& use);

}  // namespace detector::io
