// Average precision, as Darknet's `map` measures it.
#pragma once

#include <cstddef>
#include <vector>

#include "detector/types.h"

namespace detector {

/// A labelled object. Finding or missing a difficult one counts neither for nor against.
struct Truth {
  int class_id = 0;
  Box box;
  bool difficult = false;
  bool crowd = false;  ///< A box around many objects, on which any number of boxes may lie. It is also difficult.
  float area = -1;     ///< Of the object, as a share of the picture, if the data set gives one beside the box.
};

/// The IoU; for a crowd, the share of `box` that lies on it. So a BoxTree does not find all crowds that a box overlaps.
float overlap_with(const Box& box, const Truth& truth);

struct Outcome {
  float score = 0;
  bool hit = false;
};

struct CurvePoint {
  double recall = 0;
  double precision = 0;  ///< The best at this recall or a higher one.
};

/// One point for each hit, by descending score. Equal scores keep their order.
std::vector<CurvePoint> precision_curve(std::vector<Outcome> outcomes, std::size_t truths);

/// 0 beyond the curve's end.
double precision_at(const std::vector<CurvePoint>& curve, double recall);

/// The mean precision at `points` evenly spaced recalls, or the area under the curve if that is 0.
double average_precision(const std::vector<CurvePoint>& curve, int points);

struct ClassTally {
  std::size_t truths = 0;
  std::vector<Outcome> outcomes;
  // Of the boxes above the score threshold:
  std::size_t true_positives = 0;
  std::size_t false_positives = 0;
  double iou_sum = 0;
};

class DarknetScorer {
 public:
  DarknetScorer(int classes, float iou_threshold, float score_threshold);

  /// One picture. The detections must be in the order that NMS left them in.
  void add(const std::vector<Detection>& detections, const std::vector<Truth>& truths);

  const std::vector<ClassTally>& classes() const { return classes_; }

 private:
  std::vector<ClassTally> classes_;
  float iou_threshold_;
  float score_threshold_;
};

std::vector<Truth> crowds_among(const std::vector<Truth>& truths);

std::vector<Box> boxes_of(const std::vector<Truth>& truths);

}  // namespace detector
