// Scoring a model as Ultralytics' `val` does, in the same pass as `map`'s own figures. These functions throw Error.
#pragma once

#include <cstddef>
#include <vector>

#include "io/accuracy.h"
#include "vision/validation.h"

namespace detector::io {

/// The model as Ultralytics validates one: a picture's scaled size is rounded up, and a box keeps every class that has
/// a score, rather than its best, and is not cut to the picture.
Model load_for_validation(const ModelFiles& files, const ModelOptions& options);

/// Drops the objects of all other classes.
void keep_truths_of(const std::vector<int>& classes, std::vector<std::vector<Truth>>& truths);

struct ValidationResult {
  Validation validation;
  Accuracy accuracy;  ///< With the confusion matrix.
  std::size_t pictures = 0;
  StageTimes times;  ///< Of all pictures.
};

/// `detect.threshold` is the least score that counts. `truths` are those of `read_truths`.
ValidationResult validate(const Model& model, Dataset& dataset, const std::vector<std::vector<Truth>>& truths,
                          const DetectOptions& detect, const Callbacks& callbacks);

}  // namespace detector::io
