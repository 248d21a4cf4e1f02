// Scoring a model on a data set that numbers its classes otherwise.
#pragma once

#include <string>
#include <vector>

#include "detector/error.h"
#include "detector/types.h"

namespace detector::io {

struct ClassMatch {
  static constexpr int kNone = -1;

  std::string file;                ///< It holds `names`.
  std::vector<std::string> names;  ///< The data set's.
  std::vector<int> of_model;       ///< For each of the model's classes, the data set's or kNone.
};

/// Whether they are 0, 1, 2 and so on, as those of a model without a names file are.
bool are_only_numbered(const std::vector<std::string>& names);

/// By name, whatever the letter case, spaces, underscores and hyphens, and with the synonyms of COCO and VOC. If no
/// name matches and the counts are equal, by position. Logs what was matched and what the model lacks. Throws an Error
/// if nothing matches.
ClassMatch match_classes(const std::vector<std::string>& model, const std::vector<std::string>& dataset,
                         const std::string& file, const LogSink& log);

/// Gives the detections the data set's class ids, and drops those that have none.
void translate_classes(const ClassMatch& match, std::vector<Detection>& detections);

}  // namespace detector::io
