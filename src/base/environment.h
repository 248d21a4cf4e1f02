// Environment variables.
#pragma once

#include <string>

namespace detector {

/// Empty if the variable is not set.
std::string environment(const char* name);

/// "NAME=value|" for each variable whose name starts so, sorted: a part of a cache key.
std::string variables_starting(const std::string& prefix);

}  // namespace detector
