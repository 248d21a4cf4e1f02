// Boxes as data: Darknet's JSON, JSON Lines and CSV. Keypoints, corners and masks are in the first two only.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "detector/error.h"
#include "detector/types.h"
#include "io/record_file.h"

namespace detector::io {

enum class ResultFormat { json, jsonl, csv };

/// By extension, in any letter case. "-", which is stdout, means JSON Lines, and any other name JSON, as in Darknet.
ResultFormat result_format(const std::string& path);

/// Where a set of boxes comes from.
struct FrameInfo {
  std::int64_t id = 0;   ///< Counted from 1.
  std::string filename;  ///< Left out of JSON if empty, as in Darknet's demo.
  int width = 0;
  int height = 0;
  std::optional<double> time_ms;  ///< The place in a video.
  std::optional<int> source;      ///< Which of several sources that run at once.
  std::optional<double> unix_ms;  ///< The wall clock, for a live source. It is written as `time`.
};

/// One for each detection, or none without tracking. Below 1 means no track: null in JSON, and an empty cell in CSV.
using TrackIds = std::vector<std::int64_t>;

/// One frame of Darknet's JSON. The whole is "[\n", the frames joined by ", \n", and "\n]".
std::string json_frame(const FrameInfo& frame, const std::vector<Detection>& detections,
                       const std::vector<std::string>& names, const TrackIds& track_ids = {});

/// The frame object of a .jsonl file, with its newline.
std::string json_line(const FrameInfo& frame, const std::vector<Detection>& detections,
                      const std::vector<std::string>& names, const TrackIds& track_ids = {});

struct ResultOptions {
  bool live = false;           ///< As for RecordFile, like `sole_writer` and `growing`.
  bool track_column = false;   ///< CSV ends with `track_id`.
  bool source_column = false;  ///< CSV ends with `source`.
  bool sole_writer = false;
  bool growing = false;
  bool time_column = false;  ///< CSV ends with `time`, unless it goes on with a log that was begun without it.
  LogSink log;               ///< Hears of that.
};

/// Unless it is live or growing, the file appears at `finish`, whole. "-" is stdout. Methods throw Error.
class ResultWriter {
 public:
  ResultWriter(const std::string& path, ResultFormat format, std::vector<std::string> names,
               const ResultOptions& options);
  ResultWriter(const std::string& path, ResultFormat format, std::vector<std::string> names, bool live = false)
      : ResultWriter(path, format, std::move(names), ResultOptions{live}) {}

  void add(const FrameInfo& frame, const std::vector<Detection>& detections, const TrackIds& track_ids = {});
  void finish();

 private:
  ResultFormat format_;
  std::vector<std::string> names_;
  ResultOptions options_;
  RecordFile file_;
};

}  // namespace detector::io
