// The library's side of detector/error.h.
#pragma once

#include <string>

#include "detector/error.h"

namespace detector {

/// "file:line: cause; remedy", without the parts that are empty, and on one line whatever the parts hold.
std::string format_message(const Location& at, const std::string& cause, const std::string& remedy);

void warn(const LogSink& log, const Location& at, const std::string& cause, const std::string& remedy);
void inform(const LogSink& log, const std::string& message);

/// The system's words for an errno value.
std::string describe_errno(int number);

}  // namespace detector
