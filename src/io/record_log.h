// A text file that is valid after every record, so that others can follow it and it survives its writer's death.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace detector::io {

/// The file is `header`, the records with `separator` between them, and `footer`.
struct RecordLayout {
  std::string header;
  std::string separator;
  std::string footer;
  std::string record_start;  ///< What each record starts with; may be empty.
  std::string record_end;    ///< What each record ends with.
};

/// The start of a file without what a spreadsheet adds when it saves one: a byte order mark, and carriage returns.
std::string as_written(std::string text);
constexpr std::size_t kResavedBytes = 4;  ///< What that adds to one line.

/// For a regular file, of which it is the only writer. Methods throw Error.
class RecordLog {
 public:
  enum class Mode {
    replace,
    append  ///< Goes on after the last whole record. A file of another layout is refused, and left as it is.
  };

  RecordLog(std::string path, RecordLayout layout, Mode mode);

  /// If it fails, the file is as it was. If the file was emptied, moved or removed, a new one begins under its name.
  void add(std::string_view records);

 private:
  void open_file(Mode mode);
  bool is_untouched() const;
  void append(std::string_view records);
  std::string read_at(std::uint64_t offset, std::size_t count) const;
  std::uint64_t end_of_records(std::uint64_t size) const;
  int write_at_end(std::string_view bytes) const;
  int cut_after_records() const;

  std::string path_;
  std::string absolute_path_;  // The working directory may change.
  RecordLayout layout_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::uint64_t end_ = 0;  // Where the footer starts.
  bool crlf_ = false;      // The rows so far end so.
};

/// Throws an Error if a RecordLog, of any process, has the regular file open.
void check_no_log_writer(const std::string& path);

}  // namespace detector::io
