#include "vision/box_filter.h"

#include <algorithm>
#include <cmath>

namespace detector {
namespace {

// Variances, in sizes of the box and in frames.
constexpr double kDetectorNoise = 0.06 * 0.06;
constexpr double kWander = 0.02 * 0.02;
constexpr double kAcceleration = 0.0025 * 0.0025;
constexpr double kUnknownRate = 0.2 * 0.2;

}  // namespace

BoxFilter::BoxFilter(const Box& box)
    : values_{box.x, box.y, box.w, box.h}, value_variance_(kDetectorNoise), rate_variance_(kUnknownRate) {}

void BoxFilter::predict(double frames) {
  for (int i = 0; i < 2; ++i) values_[i] += rates_[i] * frames;
  for (int i = 2; i < 4; ++i) values_[i] = std::clamp(values_[i] + rates_[i] * frames, values_[i] / 2, values_[i] * 2);
  value_variance_ += frames * (kWander + 2 * covariance_ + frames * (rate_variance_ + frames * kAcceleration / 3));
  covariance_ += frames * (rate_variance_ + frames * kAcceleration / 2);
  rate_variance_ += frames * kAcceleration;
}

void BoxFilter::correct(const Box& box) {
  const double value_gain = value_variance_ / (value_variance_ + kDetectorNoise);
  const double rate_gain = covariance_ / (value_variance_ + kDetectorNoise);
  const std::array<double, 4> seen = {box.x, box.y, box.w, box.h};
  for (int i = 0; i < 4; ++i) {
    const double surprise = seen[i] - values_[i];
    values_[i] += value_gain * surprise;
    rates_[i] += rate_gain * surprise;
  }
  rate_variance_ -= rate_gain * covariance_;
  covariance_ *= 1 - value_gain;
  value_variance_ *= 1 - value_gain;
}

void BoxFilter::hold_size() { rates_[2] = rates_[3] = 0; }

Box BoxFilter::box() const {
  const auto at = [&](int i) { return static_cast<float>(values_[i]); };
  return {at(0), at(1), at(2), at(3)};
}

float BoxFilter::doubt() const { return static_cast<float>(std::sqrt(value_variance_)); }

}  // namespace detector
