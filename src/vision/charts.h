// Accuracy as pictures.
#pragma once

#include <string>
#include <vector>

#include "detector/image.h"
#include "vision/confusion.h"
#include "vision/precision.h"

namespace detector {

struct ClassCurve {
  int class_id = 0;
  std::vector<CurvePoint> points;
  double average_precision = 0;
};

/// Several curves also get their mean. The legend lists as many as fit, the weakest first.
Image precision_chart(std::vector<ClassCurve> curves, const std::vector<std::string>& names, const std::string& title);

/// Of very many classes, only the most frequent get a row; the rest share one.
Image confusion_chart(const Confusion& confusion, const std::vector<std::string>& names, const std::string& title);

}  // namespace detector
