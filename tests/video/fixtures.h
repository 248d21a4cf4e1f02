// Videos whose every frame can be told from its box: frame N has one green spot, in cell N of a grid of 8 by 8.
#pragma once

#include <string>
#include <vector>

#include "build_config.h"
#include "detector/detector.h"
#include "support/support.h"

namespace detector::test {

#define SKIP_WITHOUT_OPENCV() \
  if (DETECTOR_OPENCV == 0) GTEST_SKIP() << "this build has OPENCV=0"

constexpr int kSpotWidth = 128;
constexpr int kSpotHeight = 64;

/// A network that puts a box, "spot: 88%", on each green cell. With one channel it sees green only in a true grey.
ModelFiles write_spot_model(const TempFolder& folder, int channels = 3);

/// BGR. `index` counts from 0 and wraps at 64.
Image spot_frame(int index);

/// The cell of the only box, or -1.
int spot_of(const std::vector<Detection>& detections);

std::string write_spot_video(const std::string& path, int frames, double fps = 25);

std::string contents(const std::string& path);
std::vector<std::string> files_in(const TempFolder& folder);

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a shell script in the folder, with no display.
Outcome run_in(const TempFolder& folder, const std::string& script);

}  // namespace detector::test
