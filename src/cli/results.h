// Boxes as data: Darknet's JSON, JSON Lines and CSV.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "detector/types.h"

namespace detector::cli {

enum class ResultFormat { json, jsonl, csv };

/// By extension, in any letter case. Any other name means JSON, as in Darknet.
ResultFormat result_format(const std::string& path);

/// Where a set of boxes comes from.
struct FrameInfo {
  std::int64_t id = 0;   ///< Counted from 1.
  std::string filename;  ///< Left out of JSON if empty, as in Darknet's demo.
  int width = 0;
  int height = 0;
  std::optional<double> time_ms;  ///< The place in a video; CSV only.
};

/// Methods throw Error.
class ResultWriter {
 public:
  /// The file appears at `finish`, whole. With `live`, for a source that has no end, JSON Lines and CSV instead grow by
  /// whole frames, so that another program can follow them.
  ResultWriter(const std::string& path, ResultFormat format, std::vector<std::string> names, bool live = false);
  ResultWriter(const ResultWriter&) = delete;
  ResultWriter& operator=(const ResultWriter&) = delete;
  ~ResultWriter();

  void add(const FrameInfo& frame, const std::vector<Detection>& detections);
  void finish();

 private:
  class Sink;
  std::unique_ptr<Sink> sink_;
  ResultFormat format_;
  std::vector<std::string> names_;
  bool empty_ = true;
};

}  // namespace detector::cli
