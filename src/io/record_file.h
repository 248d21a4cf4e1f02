// A file of records, which is a log for a live source and otherwise appears whole.
#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "detector/error.h"
#include "io/record_log.h"

namespace detector::io {

struct RecordFileOptions {
  /// For a source that has no end. The file is a log: it goes on after the records of earlier runs, is valid after each
  /// record, and has one writer. One that holds other columns or another format is refused.
  bool live = false;
  bool growing = false;      ///< Like `live`, but the file starts empty.
  bool sole_writer = false;  ///< As for OutputFile.
  LogSink log = nullptr;
};

/// A live source's log cannot be had again, so one that would be replaced is renamed to NAME.old.EXT, with a warning.
/// Unless it is live or growing, the file appears at `finish`, whole. "-" is stdout. Methods throw Error.
class RecordFile {
 public:
  RecordFile(const std::string& path, RecordLayout layout, const RecordFileOptions& options);

  void add(const std::string& records);
  void finish();

 private:
  RecordLayout layout_;
  LogSink warnings_;
  std::optional<RecordLog> log_;    // Either this,
  std::optional<OutputFile> file_;  // or this.
  std::string replaced_;            // What `file_` replaces, unless that is a stream.
  bool empty_ = true;
};

}  // namespace detector::io
