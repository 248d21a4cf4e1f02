#include "io/record_file.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/text.h"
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

void keep_live_log(const std::string& path, const LogSink& log) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return;
  check_no_log_writer(path);
  constexpr std::size_t kPieceBytes = 64 << 10;  // At both ends, since rows of a file source may be among them.
  const RandomAccessFile file(path);
  const std::size_t tail = file.size() - std::min(file.size(), kPieceBytes);
  if (!has_wall_clock_time(as_written(file.read_up_to(0, kPieceBytes) + file.read_up_to(tail, kPieceBytes)))) return;
  const std::filesystem::path name = path;
  std::filesystem::path kept;
  for (int number = 1; number == 1 || std::filesystem::exists(kept, ignored); ++number) {
    kept = name;
    kept.replace_extension(concat(".old", number > 1 ? concat("-", number) : "", name.extension().string()));
  }
  if (std::rename(path.c_str(), kept.c_str()) != 0) fail_to_write(kept, errno);
  warn(log, {path}, "this was the log of a live source, and is kept as " + kept.string(), "");
}

}  // namespace

RecordFile::RecordFile(const std::string& path, RecordLayout layout, const RecordFileOptions& options)
    : layout_(std::move(layout)), warnings_(options.log) {
  const std::string target = output_path(path);
  const bool stream = is_stream(target);
  if (!stream && !options.live) options.growing ? keep_live_log(target, warnings_) : check_no_log_writer(target);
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
  file_->write(layout_.footer);
  keep_live_log(replaced_, warnings_);
  file_->commit();
}

}  // namespace detector::io
