// Showing a user's value in a message.
#pragma once

#include <string>

namespace detector {

/// With one pair of quotes. If the value has a pair of its own, that is said, since it is often the mistake.
inline std::string in_quotes(const std::string& value) {
  const bool quoted = value.size() > 1 && value.front() == '"' && value.back() == '"';
  return quoted ? value + " (with its quotes)" : '"' + value + '"';
}

}  // namespace detector
