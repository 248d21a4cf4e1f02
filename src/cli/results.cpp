#include "cli/results.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "cli/console.h"
#include "cli/escape.h"
#include "cli/inputs.h"
#include "vision/draw.h"

namespace detector::cli {
namespace {

constexpr float kLeastScore = 0.005F;  // Darknet's, whatever the threshold.

constexpr std::string_view kCsvHeader =
    "frame_id,filename,time_ms,class_id,name,confidence,center_x,center_y,width,height,left_px,top_px,width_px,"
    "height_px\n";

std::string json_object(const Box& box, const ClassScore& score, const std::string& name) {
  return format(R"({"class_id":%d, "name":%s, "relative_coordinates":{"center_x":%s, "center_y":%s, "width":%s, )"
                R"("height":%s}, "confidence":%s})",
                score.class_id, json_string(name).c_str(), json_number(box.x).c_str(), json_number(box.y).c_str(),
                json_number(box.w).c_str(), json_number(box.h).c_str(), json_number(score.confidence).c_str());
}

std::string json_frame(const FrameInfo& frame, const std::vector<Detection>& detections,
                       const std::vector<std::string>& names, bool one_line) {
  const std::string next = one_line ? "" : "\n ";
  std::string text = "{" + next + "\"frame_id\":" + std::to_string(frame.id) + ", ";
  if (!frame.filename.empty()) text += next + "\"filename\":" + json_string(frame.filename) + ", ";
  text += next + (one_line ? "\"objects\": [" : "\"objects\": [ \n");
  const char* separator = one_line ? "" : "  ";
  for (const Detection& detection : detections) {
    for (const ClassScore& score : detection.scores) {
      const std::string& name = names.at(score.class_id);
      if (score.confidence <= kLeastScore || is_hidden_class(name)) continue;
      text += std::exchange(separator, one_line ? ", " : ", \n  ") + json_object(detection.box, score, name);
    }
  }
  return text + (one_line ? "]}\n" : "\n ] \n}");
}

std::string csv_rows(const FrameInfo& frame, const std::vector<Detection>& detections,
                     const std::vector<std::string>& names) {
  const std::string source = std::to_string(frame.id) + "," + csv_cell(frame.filename) + "," +
                             (frame.time_ms ? format("%.3f", *frame.time_ms) : "") + ",";
  const double width = frame.width;
  const double height = frame.height;
  std::string rows;
  for (const Detection& detection : detections) {
    const Box& box = detection.box;
    for (const ClassScore& score : detection.scores) {
      const std::string& name = names.at(score.class_id);
      if (is_hidden_class(name)) continue;
      rows += source + std::to_string(score.class_id) + "," + csv_cell(name);
      for (const float value : {score.confidence, box.x, box.y, box.w, box.h}) rows += "," + json_number(value);
      rows += format(",%.1f,%.1f,%.1f,%.1f\n", (box.x - box.w / 2) * width, (box.y - box.h / 2) * height, box.w * width,
                     box.h * height);
    }
  }
  return rows;
}

// Opened by name, as /dev/stdout, the file that stdout is appended to would lose what it holds.
bool is_stdout(const std::string& path) {
  struct stat named {};
  struct stat standard {};
  return stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 && named.st_dev == standard.st_dev &&
         named.st_ino == standard.st_ino;
}

}  // namespace

/// A whole file, or one that grows by whole records.
class ResultWriter::Sink {
 public:
  Sink(const std::string& path, bool growing) : path_(path), printed_(is_stdout(path)) {
    if (printed_) return;
    if (!growing) {
      whole_.emplace(path);
      return;
    }
    descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail(errno);
  }
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  ~Sink() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  void write(std::string_view records) {
    if (printed_) return print(records);
    if (whole_) return whole_->write(records);
    for (std::string_view rest = records; !rest.empty();) {
      const ssize_t count = ::write(descriptor_, rest.data(), rest.size());
      if (count < 0 && errno != EINTR) {
        const int number = errno;
        std::ignore = ftruncate(descriptor_, size_);
        fail(number);
      }
      if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
    }
    size_ += static_cast<off_t>(records.size());
  }

  void commit() {
    if (printed_) return;
    if (whole_) return whole_->commit();
    if (close(std::exchange(descriptor_, -1)) != 0) fail(errno);
  }

 private:
  [[noreturn]] void fail(int number) const {
    throw Error({path_}, "cannot write the file: " + describe_errno(number),
                "choose a folder that exists, has room and may be written to");
  }

  std::string path_;
  bool printed_;
  std::optional<OutputFile> whole_;
  int descriptor_ = -1;
  off_t size_ = 0;
};

ResultFormat result_format(const std::string& path) {
  const std::string extension = extension_of(path);
  return extension == ".jsonl" ? ResultFormat::jsonl : extension == ".csv" ? ResultFormat::csv : ResultFormat::json;
}

ResultWriter::ResultWriter(const std::string& path, ResultFormat format, std::vector<std::string> names, bool live)
    : sink_(std::make_unique<Sink>(path, live && format != ResultFormat::json)),
      format_(format),
      names_(std::move(names)) {
  if (format_ == ResultFormat::json) sink_->write("[\n");
  if (format_ == ResultFormat::csv) sink_->write(kCsvHeader);
}

ResultWriter::~ResultWriter() = default;

void ResultWriter::add(const FrameInfo& frame, const std::vector<Detection>& detections) {
  switch (format_) {
    case ResultFormat::json: sink_->write((empty_ ? "" : ", \n") + json_frame(frame, detections, names_, false)); break;
    case ResultFormat::jsonl: sink_->write(json_frame(frame, detections, names_, true)); break;
    case ResultFormat::csv: sink_->write(csv_rows(frame, detections, names_)); break;
  }
  empty_ = false;
}

void ResultWriter::finish() {
  if (format_ == ResultFormat::json) sink_->write("\n]");
  sink_->commit();
}

}  // namespace detector::cli
