// The figures that close each input of `demo`.
#pragma once

#include <cstdint>
#include <string>

#include "detector/model.h"
#include "video/frame.h"
#include "video/rate_meter.h"

namespace detector::cli {

/// Sums over the frames that were reported.
struct DemoTotals {
  video::RateMeter rate;
  std::int64_t dropped = 0;
  std::int64_t reconnections = 0;
  double read_ms = 0;
  StageTimes times;
  double output_ms = 0;

  void count(const video::Frame& frame, double elapsed_ms);
};

/// At least one frame must have been counted.
std::string demo_summary(const DemoTotals& totals, const ModelInfo& model, int workers);

}  // namespace detector::cli
