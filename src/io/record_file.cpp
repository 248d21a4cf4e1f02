#include "io/record_file.h"

#include <utility>

#include "io/output_guard.h"

namespace detector::io {

RecordFile::RecordFile(const std::string& path, RecordLayout layout, const RecordFileOptions& options)
    : layout_(std::move(layout)) {
  const std::string target = output_path(path);
  const bool stream = is_stream(target);
  if (!stream && (options.live || options.growing)) {
    log_.emplace(target, layout_, options.live ? RecordLog::Mode::append : RecordLog::Mode::replace);
    return;
  }
  if (!stream) check_no_log_writer(target);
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
  file_->commit();
}

}  // namespace detector::io
