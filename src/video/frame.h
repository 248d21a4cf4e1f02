// A picture on its way through the pipeline.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "video/frame_buffer.h"

namespace detector::video {

struct Frame {
  FrameBuffer image;  ///< The caller may draw on it.
  std::vector<Detection> detections;
  std::int64_t number = 0;  ///< In the source, from 1. It skips where a live source's frames were dropped.
  std::int64_t tick = 0;    ///< Like `number`, but it also skips the frames that an outage is likely to have cost.
  double time_ms = 0;       ///< From the first frame.
  std::optional<double> unix_ms;  ///< When a live source's frame arrived.
  double fps = 0;                 ///< The source's; 0 if unknown.
  double pixel_aspect = 1;        ///< A pixel's width over its height.
  bool live = false;
  double read_ms = 0;
  StageTimes times;  ///< Its share of its batch's.
};

}  // namespace detector::video
