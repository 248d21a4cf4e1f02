// Text files as people really save them: UTF-8, UTF-16 or UTF-32, with any kind of line end.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"

namespace detector::darknet {

/// The text without byte-order marks and with "\n" line ends. UTF-16 and UTF-32 become UTF-8; other bytes stay as they
/// are, since they may spell a path. Throws an Error that names `path` if the bytes are not text.
std::string decode_text(std::string_view bytes, const std::string& path);

std::string read_text(const std::string& path, std::size_t limit = kMaxTextFileBytes);

/// Walks through decoded text: `for (Lines line(text); line.next();)`.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  bool next();
  std::string_view text() const { return text_; }  ///< Without outer blanks.
  int number() const { return number_; }           ///< From 1.

 private:
  std::string_view rest_;
  std::string_view text_;
  int number_ = 0;
};

std::string_view trim(std::string_view text);
std::string without_blanks(std::string_view text);

/// The trimmed text before a '#' or ';' that follows a blank.
std::string_view without_comment(std::string_view text);

/// In quotes and cut short, for a message.
std::string quote(std::string_view text);

/// What a failed download left in place of a file, such as "a web page"; empty if the bytes look like no such thing.
std::string_view download_mishap(std::string_view bytes);

}  // namespace detector::darknet
