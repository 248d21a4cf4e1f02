#include "io/results.h"

#include <array>
#include <cstddef>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/format.h"
#include "io/escape.h"
#include "io/inputs.h"
#include "io/output_guard.h"
#include "io/wall_clock.h"
#include "vision/draw.h"

namespace detector::io {
namespace {

constexpr float kLeastScore = 0.005F;  // Darknet's, whatever the threshold.

std::string csv_header(const ResultOptions& options) {
  std::string header =
      "frame_id,filename,time_ms,class_id,name,confidence,center_x,center_y,width,height,left_px,top_px,width_px,"
      "height_px";
  return header + (options.track_column ? ",track_id" : "") + (options.source_column ? ",source" : "") +
         (options.time_column ? ",time" : "") + "\n";
}

std::string id_text(const TrackIds& ids, std::size_t index, const char* untracked) {
  return index < ids.size() && ids[index] > 0 ? std::to_string(ids[index]) : untracked;
}

template <class Items, class Text>
std::string json_list(const Items& items, const Text& text_of) {
  std::string text = "[";
  for (const auto& item : items) text += (text.size() > 1 ? "," : "") + text_of(item);
  return text + "]";
}

std::string json_points(const std::vector<Point>& points) {
  return json_list(points, [](Point point) { return json_list(std::array{point.x, point.y}, json_number); });
}

// The keys that a task adds to an object, each after a comma.
std::string task_keys(const Detection& detection) {
  const auto keypoint = [](Keypoint point) {
    return json_list(std::array{point.x, point.y, point.score}, json_number);
  };
  std::string text;
  if (!detection.keypoints.empty()) text += ", \"keypoints\":" + json_list(detection.keypoints, keypoint);
  if (!detection.corners.empty()) text += ", \"corners\":" + json_points(detection.corners);
  if (detection.mask) text += ", \"polygons\":" + json_list(mask_polygons(detection.mask), json_points);
  return text;
}

std::string json_object(const Box& box, const ClassScore& score, const std::string& name, const std::string& more) {
  return format(R"({"class_id":%d, "name":%s, "relative_coordinates":{"center_x":%s, "center_y":%s, "width":%s, )"
                R"("height":%s}, "confidence":%s%s})",
                score.class_id, json_string(name).c_str(), json_number(box.x).c_str(), json_number(box.y).c_str(),
                json_number(box.w).c_str(), json_number(box.h).c_str(), json_number(score.confidence).c_str(),
                more.c_str());
}

std::string json_text(const FrameInfo& frame, const std::vector<Detection>& detections,
                      const std::vector<std::string>& names, const TrackIds& ids, bool one_line) {
  const std::string next = one_line ? "" : "\n ";
  std::string text = "{" + next + "\"frame_id\":" + std::to_string(frame.id) + ", ";
  if (frame.source) text += next + "\"source\":" + std::to_string(*frame.source) + ", ";
  if (!frame.filename.empty()) text += next + "\"filename\":" + json_string(frame.filename) + ", ";
  if (frame.time_ms) text += next + format("\"time_ms\":%.3f, ", *frame.time_ms);
  if (frame.unix_ms) text += next + "\"time\":\"" + iso_time(*frame.unix_ms) + "\", ";
  text += next + (one_line ? "\"objects\": [" : "\"objects\": [ \n");
  const char* separator = one_line ? "" : "  ";
  for (std::size_t index = 0; index < detections.size(); ++index) {
    const std::string track = ids.empty() ? "" : ", \"track_id\":" + id_text(ids, index, "null");
    const std::string more = track + task_keys(detections[index]);
    for (const ClassScore& score : detections[index].scores) {
      const std::string& name = names.at(score.class_id);
      if (score.confidence <= kLeastScore || is_hidden_class(name)) continue;
      text += std::exchange(separator, one_line ? ", " : ", \n  ");
      text += json_object(detections[index].box, score, name, more);
    }
  }
  return text + (one_line ? "]}\n" : "\n ] \n}");
}

std::string csv_rows(const FrameInfo& frame, const std::vector<Detection>& detections,
                     const std::vector<std::string>& names, const TrackIds& ids, const ResultOptions& options) {
  const std::string origin = std::to_string(frame.id) + "," + csv_cell(frame.filename) + "," +
                             (frame.time_ms ? format("%.3f", *frame.time_ms) : "") + ",";
  const double width = frame.width;
  const double height = frame.height;
  std::string rows;
  for (std::size_t index = 0; index < detections.size(); ++index) {
    const Box& box = detections[index].box;
    for (const ClassScore& score : detections[index].scores) {
      const std::string& name = names.at(score.class_id);
      if (is_hidden_class(name)) continue;
      rows += origin + std::to_string(score.class_id) + "," + csv_cell(name);
      for (const float value : {score.confidence, box.x, box.y, box.w, box.h}) rows += "," + json_number(value);
      rows += format(",%.1f,%.1f,%.1f,%.1f", (box.x - box.w / 2) * width, (box.y - box.h / 2) * height, box.w * width,
                     box.h * height);
      if (options.track_column) rows += "," + id_text(ids, index, "");
      if (options.source_column) rows += "," + (frame.source ? std::to_string(*frame.source) : "");
      if (options.time_column) rows += "," + (frame.unix_ms ? iso_time(*frame.unix_ms) : "");
      rows += "\n";
    }
  }
  return rows;
}

RecordLayout layout_of(ResultFormat format, const ResultOptions& options) {
  if (format == ResultFormat::json) return {"[\n", ", \n", "\n]", "{\n \"frame_id\":", "\n}"};
  if (format == ResultFormat::jsonl) return {"", "", "", "{\"frame_id\"", "\n"};
  return {csv_header(options), "", "", "", "\n"};
}

// An upgrade must not stop a camera's log, so one from before the column `time` goes on in its own columns.
ResultOptions fitted_to_file(const std::string& path, ResultFormat format, ResultOptions options) {
  if (format != ResultFormat::csv || !options.live || !options.time_column) return options;
  const std::string target = output_path(path);
  std::error_code ignored;
  if (is_stream(target) || !std::filesystem::is_regular_file(target, ignored)) return options;
  options.time_column = false;
  const std::string header = csv_header(options);
  options.time_column =
      as_written(RandomAccessFile(target).read_up_to(0, header.size() + kResavedBytes)).rfind(header, 0) != 0;
  if (!options.time_column) {
    warn(options.log, {path}, "this log has no column time, and goes on without it",
         "move it away to start one that has");
  }
  return options;
}

}  // namespace

ResultFormat result_format(const std::string& path) {
  if (path == "-") return ResultFormat::jsonl;
  const std::string extension = extension_of(path);
  return extension == ".jsonl" ? ResultFormat::jsonl : extension == ".csv" ? ResultFormat::csv : ResultFormat::json;
}

std::string json_frame(const FrameInfo& frame, const std::vector<Detection>& detections,
                       const std::vector<std::string>& names, const TrackIds& track_ids) {
  return json_text(frame, detections, names, track_ids, false);
}

std::string json_line(const FrameInfo& frame, const std::vector<Detection>& detections,
                      const std::vector<std::string>& names, const TrackIds& track_ids) {
  return json_text(frame, detections, names, track_ids, true);
}

ResultWriter::ResultWriter(const std::string& path, ResultFormat format, std::vector<std::string> names,
                           const ResultOptions& options)
    : format_(format),
      names_(std::move(names)),
      options_(fitted_to_file(path, format, options)),
      file_(path, layout_of(format, options_), {options.live, options.growing, options.sole_writer, options.log}) {}

void ResultWriter::add(const FrameInfo& frame, const std::vector<Detection>& detections, const TrackIds& track_ids) {
  const std::string text = format_ == ResultFormat::csv
                               ? csv_rows(frame, detections, names_, track_ids, options_)
                               : json_text(frame, detections, names_, track_ids, format_ == ResultFormat::jsonl);
  file_.add(text);
}

void ResultWriter::finish() { file_.finish(); }

}  // namespace detector::io
