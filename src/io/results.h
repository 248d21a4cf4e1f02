// Boxes as data: Darknet's JSON, JSON Lines and CSV. Keypoints, corners and masks are in the first two only.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "detector/types.h"
#include "io/record_log.h"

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
  std::optional<double> time_ms;  ///< The place in a video; CSV only.
  std::optional<int> source;      ///< Which of several sources that run at once.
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
  /// For a source that has no end. The file is a log: it goes on after the frames of earlier runs, is valid after each
  /// frame, and has one writer. One that holds other columns or another format is refused.
  bool live = false;
  bool track_column = false;   ///< CSV ends with `track_id`.
  bool source_column = false;  ///< CSV ends with `source`.
  bool sole_writer = false;    ///< As for OutputFile.
  bool growing = false;        ///< Like `live`, but the file starts empty.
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
  RecordLayout layout_;
  std::optional<RecordLog> log_;    // Either this,
  std::optional<OutputFile> file_;  // or this.
  bool empty_ = true;
};

}  // namespace detector::io
