// A model's mean average precision on labelled pictures.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/dataset.h"
#include "io/report/worst_pictures.h"
#include "vision/charts.h"
#include "vision/coco.h"

namespace detector::io {

/// Boxes must exceed this score to count in the curves, as in Darknet.
constexpr float kLeastMeasuredScore = 0.005F;

struct AccuracyOptions {
  DetectOptions detect;  ///< Its threshold affects only the counts and the confusion matrix.
  std::optional<TileOptions> tiling;
  float iou_threshold = 0.5F;
  int points = 0;          ///< As for `average_precision`.
  bool coco = false;       ///< Also measures COCO's figures.
  bool confusion = false;  ///< Also fills the confusion matrix, and finds the worst pictures.
  float least_score = kLeastMeasuredScore;
};

struct Accuracy {
  AccuracyOptions options;
  std::vector<ClassTally> tallies;  ///< By class, as are the curves.
  std::vector<ClassCurve> curves;
  double mean_average_precision = 0;
  std::vector<CocoFigure> coco;
  Confusion confusion;
  WorstPictures worst;
  std::string source;                    ///< The data set's.
  std::string model;                     ///< Its file, for the page. The caller sets it.
  std::vector<std::string> class_words;  ///< By class, how -thresh calls it. Empty for one that the model lacks.
};

/// Throws an Error unless the names in `files`, if it has any, are as many as the model's classes. Figures under the
/// wrong names would be worse than none.
void check_names(const ModelFiles& files, const Dataset& dataset, int classes);

/// By Darknet's method. `truths` are those of `read_truths`. `observe` sees each picture too. Throws Error.
Accuracy measure_accuracy(const Model& model, Dataset& dataset, const std::vector<std::vector<Truth>>& truths,
                          const AccuracyOptions& options, const Callbacks& callbacks,
                          const std::function<void(const PictureResult&)>& observe = {});

}  // namespace detector::io
