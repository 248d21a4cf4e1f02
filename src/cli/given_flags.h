// Flags as they were given, on the command line or in a -config file.
#pragma once

#include <string>
#include <string_view>

#include "cli/flags.h"

namespace detector::cli {

struct GivenFlag {
  std::string name;
  FlagValue value;
};

/// Without its dashes and any value after "="; empty if the word is no flag.
std::string flag_name(const std::string& word);

/// The row of that name which serves `command`, or else its first row, or else null.
const Flag* find_flag(std::string_view name, Command command);

/// Suggests only a flag that the command takes.
[[noreturn]] void fail_unknown_flag(const std::string& word, Command command);

/// For a flag that exists. Throws UsageError if its value is wrong, or if the draft's command refuses it.
void apply_flag(const GivenFlag& given, Draft& draft);

}  // namespace detector::cli
