// Pictures with labels, in any of four formats: Darknet's, data.yaml, COCO's JSON and VOC's XML.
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
#include "engine/sizing.h"
#include "io/callbacks.h"
#include "io/class_match.h"
#include "io/output_guard.h"
#include "vision/precision.h"

namespace detector::io {

struct ClassNames {
  std::string file;                ///< Where they come from. Empty if nothing names the classes.
  std::vector<std::string> names;  ///< Empty until a .names file has been read: see `class_names`.
  bool guessed = false;            ///< Nobody named the file; it lay with the pictures.
  bool of_model = false;           ///< They are the model's, and so yield to a data.yaml or a COCO file.
};

/// It decides which split is the usual one, and whether the pictures or the labels may be absent.
enum class Purpose { score, submit, anchors, train };

struct DatasetChoice {
  std::string data;                 ///< A .data, .names, .yaml or .json file, or a folder. May be empty.
  std::vector<std::string> inputs;  ///< Pictures, lists or folders to take instead; for a .json, its pictures' folder.
  std::string split;                ///< Empty takes the usual one.
  Purpose purpose = Purpose::score;
  ClassNames classes;            ///< If it has a file, they replace the data set's own.
  bool names_the_model = false;  ///< `data` is the model's .data or .names file.
  std::string valid_split{};     ///< For training. Empty takes the usual one.
};

/// One split of a data set.
struct Dataset {
  darknet::DataFile data;  ///< The defaults if there is no .data file.
  std::vector<std::string> pictures;
  std::string source;               ///< For messages: the list, or the first input.
  bool failed = false;              ///< Something could not be read, which has been reported.
  std::optional<ClassMatch> match;  ///< Without it, the labels' classes are the model's.
  ClassNames classes;
  std::optional<darknet::LabelForm> form;  ///< That of the .txt files, if the data set tells.
  std::vector<std::string> files;          ///< What was read, beside the pictures and their .txt files.

  // For each picture, from COCO's or VOC's files. Empty if the labels are in .txt files.
  std::vector<std::vector<Truth>> truths;
  std::vector<PictureSize> sizes;  ///< As the labels state it; 0 where they do not.

  // From COCO's file, as JSON text: for each picture, and for each class. A class may have none.
  std::vector<std::string> image_ids;
  std::vector<std::string> category_ids;
};

/// The contents of the file, if it is named .data. Throws Error.
std::optional<darknet::DataFile> data_file(const std::string& path, const LogSink& log);

/// Whether it is named like a data.yaml or a COCO file.
bool is_dataset_file(const std::string& path);

/// Throws Error, also if there are no pictures.
Dataset open_dataset(const DatasetChoice& choice, const Callbacks& callbacks);

struct TrainingSets {
  Dataset train;
  std::optional<Dataset> valid;  ///< With the same classes. Nothing if the data set has no such split.
};

/// `choice.split` is the one to learn from. Throws Error.
TrainingSets open_training_sets(DatasetChoice choice, const Callbacks& callbacks);

/// Reads them if need be. Empty if nothing names the classes. Throws Error.
const std::vector<std::string>& class_names(ClassNames& classes, const LogSink& log);

/// Sets `dataset.match`, if the data set has class names other than the model's. Throws Error.
void match_classes_by_name(const ModelInfo& model, Dataset& dataset, const LogSink& log);

/// The names of the classes that the labels use, and that `detect_all` gives.
const std::vector<std::string>& scored_names(const ModelInfo& model, const Dataset& dataset);

/// For each picture, with the difficult objects and crowds if asked. A missing label file draws a warning. Throws
/// Error for a class that is not below a positive `classes`, and if no picture has any object.
std::vector<std::vector<Truth>> read_truths(const Dataset& dataset, int classes, bool with_difficult,
                                            const Callbacks& callbacks, const darknet::LabelForm& form = {});

/// The file that holds the labels of a picture, for messages.
std::string labels_source(const Dataset& dataset, std::size_t picture);

/// Protects the model's files, and those that its .data file names.
void protect_model_files(const ModelFiles& files, OutputGuard& guard);

/// Protects the pictures, their labels and the files that list them.
void protect_dataset(const Dataset& dataset, OutputGuard& guard);

struct PictureResult {
  std::size_t index = 0;  ///< In Dataset::pictures.
  int width = 0;
  int height = 0;
  std::vector<Detection> detections;
  StageTimes times = {};
};

/// Calls `use` for each picture, in order, without masks. One that cannot be read is reported and marks the data set
/// as failed; if none can, this throws.
void detect_all(const Model& model, const DetectOptions& options, const std::optional<TileOptions>& tiling,
                Dataset& dataset, const Callbacks& callbacks, const std::function<void(const PictureResult&)>& use);

}  // namespace detector::io
