#include "base/environment.h"

#include <unistd.h>

#include <cstdlib>
#include <set>
#include <string_view>

namespace detector {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string variables_starting(const std::string& prefix) {
  std::set<std::string_view> found;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (std::string_view(*variable).substr(0, prefix.size()) == prefix) found.insert(*variable);
  }
  std::string text;
  for (const std::string_view variable : found) text.append(variable).append("|");
  return text;
}

}  // namespace detector
