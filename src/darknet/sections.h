// The line syntax of .cfg and .data files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "detector/error.h"

namespace detector::darknet {

/// A `key=value` line. A line without '=' has an empty value.
struct Entry {
  std::string key;    ///< Without blanks.
  std::string value;  ///< Trimmed; any comment is still there.
  int line = 0;
};

struct Section {
  std::string name;  ///< In lower case, without the brackets.
  int line = 0;
  std::vector<Entry> entries;
};

/// The first section has no name, and holds whatever comes before the first heading.
std::vector<Section> split_sections(std::string_view text, const std::string& path);

/// Passes on a file's first warnings, so that the wrong kind of file cannot flood the log.
class Warnings {
 public:
  Warnings(std::string path, LogSink log);

  const std::string& path() const { return path_; }
  void add(int line, const std::string& cause, const std::string& remedy);

 private:
  std::string path_;
  LogSink log_;
  int count_ = 0;
};

}  // namespace detector::darknet
