#include "base/error.h"

#include <algorithm>
#include <system_error>

namespace detector {

std::string format_message(const Location& at, const std::string& cause, const std::string& remedy) {
  std::string message;
  if (!at.file.empty()) message = at.file + (at.line > 0 ? ":" + std::to_string(at.line) : "") + ": ";
  message += cause;
  if (!remedy.empty()) message += "; " + remedy;
  // Messages quote users' files, whose control characters would otherwise reach a terminal.
  std::replace_if(
      message.begin(), message.end(), [](unsigned char c) { return c < 0x20 || c == 0x7F; }, '?');
  return message;
}

Error::Error(const Location& at, const std::string& cause, const std::string& remedy)
    : std::runtime_error(format_message(at, cause, remedy)) {}

Error::Error(const std::string& cause, const std::string& remedy) : Error(Location{}, cause, remedy) {}

void warn(const LogSink& log, const Location& at, const std::string& cause, const std::string& remedy) {
  if (log) log(Severity::warning, format_message(at, cause, remedy));
}

void inform(const LogSink& log, const std::string& message) {
  if (log) log(Severity::info, message);
}

std::string describe_errno(int number) { return std::generic_category().message(number); }

}  // namespace detector
