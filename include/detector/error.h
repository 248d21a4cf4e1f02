// How the library reports trouble. It never prints and never exits.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>

namespace detector {

/// A place in one of the user's files. A line of 0 means the whole file; an empty name means no file at all.
struct Location {
  std::string file;
  int line = 0;
};

/// Its message is one line: "pets.cfg:212: what is wrong; what to do".
class Error : public std::runtime_error {
 public:
  Error(const Location& at, const std::string& cause, const std::string& remedy);
  Error(const std::string& cause, const std::string& remedy);
};

enum class Severity { info, warning };

/// Receives one line at a time, without a line break, on the thread that called the library. May be empty.
using LogSink = std::function<void(Severity, const std::string&)>;

}  // namespace detector
