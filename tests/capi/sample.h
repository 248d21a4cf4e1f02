// A small network and a picture on disk, and the C++ API's answer for them.
#pragma once

#include <string>
#include <vector>

#include "detector/detector.h"
#include "support/support.h"

namespace detector {

/// One class of one box: x, y, w, h, the score and the class.
using Row = std::vector<float>;

std::vector<Row> class_rows(const std::vector<Detection>& detections);

/// In any order.
::testing::AssertionResult same_rows(std::vector<Row> actual, const std::vector<Row>& expected,
                                     float tolerance = 1e-4F);

struct Sample {
  static constexpr int kWidth = 32;  ///< Of the network.
  static constexpr int kHeight = 24;
  static constexpr int kClasses = 3;
  static constexpr int kPictureWidth = 50;
  static constexpr int kPictureHeight = 21;

  /// `head` is "yolo", "Gaussian_yolo" or "region". There are two heads of two slots each, on grids of 4x3.
  explicit Sample(const std::string& head = "yolo", int channels = 3);

  std::vector<Detection> detections(const DetectOptions& options, bool letterbox = false) const;
  std::vector<Row> rows(const DetectOptions& options, bool letterbox = false) const;

  test::TempFolder folder;
  std::string cfg;
  std::string weights;
  std::string picture;
};

}  // namespace detector
