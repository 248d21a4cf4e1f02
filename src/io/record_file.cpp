#include "io/record_file.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "io/output_guard.h"

namespace detector::io {
namespace {

// As JSON's `time`, or as the first or last cell of a row. Users' text cannot stand in those places.
bool has_wall_clock_time(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c >= '0' && c <= '9'; }, '0');
  const std::string time = "0000-00-00T00:00:00.000Z";
  const auto has = [&](const std::string& piece) { return text.find(piece) != std::string::npos; };
  return has("\"time\":\"" + time) || has("\n" + time + ",") || has("," + time + "\n");
}

}  // namespace

void check_not_a_live_log(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return;
  check_no_log_writer(path);
  constexpr std::size_t kPieceBytes = 64 << 10;  // At both ends, since rows of a file source may be among them.
  const RandomAccessFile file(path);
  const std::size_t tail = file.size() - std::min(file.size(), kPieceBytes);
  if (!has_wall_clock_time(as_written(file.read_up_to(0, kPieceBytes) + file.read_up_to(tail, kPieceBytes)))) return;
  throw Error({path}, "this is the log of a live source, and a run that has an end would replace it",
              "write to another file, or move the log away");
}

RecordFile::RecordFile(const std::string& path, RecordLayout layout, const RecordFileOptions& options)
    : layout_(std::move(layout)) {
  const std::string target = output_path(path);
  const bool stream = is_stream(target);
  if (!stream && !options.live) check_not_a_live_log(target);
  if (!stream && (options.live || options.growing)) {
    log_.emplace(target, layout_, options.live ? RecordLog::Mode::append : RecordLog::Mode::replace);
    return;
  }
  if (!stream) replaced_ = target;
  OutputFile::Options file_options;
  file_options.sole_writer = options.sole_writer;
  file_.emplace(target, file_options).write(layout_.header);
}

void RecordFile::add(const std::string& records) {
  if (log_) log_->add(records);
  if (file_) file_->write(empty_ ? records : layout_.separator + records);
  empty_ = false;
}

void RecordFile::finish() {
  log_.reset();
  if (!file_) return;
  check_not_a_live_log(replaced_);  // A live run may have begun since.
  file_->write(layout_.footer);
  file_->commit();
}

}  // namespace detector::io
