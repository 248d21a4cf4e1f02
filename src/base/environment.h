// Environment variables.
#pragma once

#include <cstdlib>
#include <string>

namespace detector {

/// Empty if the variable is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace detector
