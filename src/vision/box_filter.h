// Where a moving box will be.
#pragma once

#include <array>

#include "detector/types.h"

namespace detector {

/// A Kalman filter that takes a box's centre and size to change at a steady rate. Its noise is in proportion to the
/// box, so the picture's size and shape do not matter. The four values are independent, so each has a filter of 2×2.
class BoxFilter {
 public:
  explicit BoxFilter(const Box& box);

  void predict(double frames);
  void correct(const Box& box);
  /// For a box that is out of sight: it moves on, but it would shrink to nothing or grow without end.
  void hold_size();

  Box box() const;
  /// The standard deviation of the centre, in widths or heights of the box.
  float doubt() const;

 private:
  std::array<double, 4> values_;
  std::array<double, 4> rates_ = {};
  // In units of the box's size all four have the same covariance.
  double value_variance_;
  double covariance_ = 0;
  double rate_variance_;
};

}  // namespace detector
