// What became of each box and each truth, and so which classes a model takes for which.
#pragma once

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "detector/types.h"
#include "vision/precision.h"

namespace detector {

/// Stands for the class of a box that matches no truth, and for what was found of a truth that no box matches.
constexpr int kNothing = -1;

/// The errors come first.
enum class Verdict {
  missed,         ///< A truth without a box.
  false_box,      ///< A box without a truth.
  wrong_class,    ///< A box on a truth of another class.
  poorly_placed,  ///< A box near a truth of its class that no box matches.
  duplicate,      ///< A box on a truth that another box has matched.
  found,
  ignored  ///< A difficult truth, or a box that lies on one.
};
constexpr std::size_t kErrorKinds = 5;

/// Of a truth, a box, or a pair of both.
struct Judgement {
  Verdict verdict = Verdict::missed;
  int true_class = kNothing;
  Box truth;
  int found_class = kNothing;
  Box box;
  float score = 0;

  bool is_error() const { return verdict < Verdict::found; }
  /// The class that it counts for.
  int class_id() const { return true_class == kNothing ? found_class : true_class; }
};

/// Each of a picture's truths, and each of its boxes above `score_threshold` with its best class, is in one judgement.
/// They are paired one to one: those of the same class first, then by overlap.
std::vector<Judgement> judge_boxes(const std::vector<Detection>& detections, const std::vector<Truth>& truths,
                                   float iou_threshold, float score_threshold);

/// Counts by (true class, found class).
using Confusion = std::map<std::pair<int, int>, std::size_t>;

/// A poorly placed box matches nothing, and neither does its truth.
void add_confusion(const std::vector<Judgement>& judgements, Confusion& confusion);

}  // namespace detector
