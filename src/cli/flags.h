// The table of flags, which both the parser and --help read.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.h"
#include "io/suggest.h"

namespace detector::cli {

using io::suggest;

using CommandSet = unsigned;

constexpr CommandSet only(Command command) { return 1U << static_cast<unsigned>(command); }

/// The arguments while they are being read.
struct Draft : Arguments {
  std::optional<float> nms;  ///< Its default depends on the command.
  std::optional<int> gpu_index;
  std::string model_name;
};

/// The word after a flag. The conversions throw UsageError.
struct FlagValue {
  std::string flag;
  std::string text;

  double real(double low, double high) const;
  int integer(int low, int high) const;
  std::vector<std::string> items() const;  ///< Separated by commas.
  std::vector<int> integers(int low, int high) const;
  [[noreturn]] void reject(const std::string& expected) const;
};

enum class FlagOrigin {
  darknet,  ///< Darknet takes it with every command, so a command that has no use for it only warns.
  own,      ///< A command that has no use for it refuses it.
  absent    ///< Of a feature that does not exist; `help` says what to do instead.
};

struct Flag {
  std::string_view name;
  std::string_view value;  ///< Its name in the help; empty for a switch.
  CommandSet commands;
  FlagOrigin origin;
  std::string_view help;  ///< Empty keeps it out of the help.
  void (*apply)(Draft&, const FlagValue&);
};

const std::vector<Flag>& all_flags();

}  // namespace detector::cli
