// What a -config file adds to the command line.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/given_flags.h"
#include "io/config.h"

namespace detector::cli {

/// For Python, which has no command: throws as the program would for a key that is no flag, or a value that `demo`
/// refuses.
void check_settings(const io::Config& config);

/// Methods throw a UsageError that names the file and the line.
class ConfigFlags {
 public:
  /// Reads the file that -config names among `typed`, if it does. A typed flag hides the file's settings of its name.
  ConfigFlags(const std::vector<GivenFlag>& typed, Command command);

  /// Whether the file or the command line asks for -quiet, which must hold before any flag warns.
  bool quiet() const;

  /// Applies the settings outside `sources`, but not the model.
  void apply(Draft& draft) const;

  /// For a command line that names no model: applies `model`, and returns the model's files as words.
  std::vector<std::string> apply_model(Draft& draft) const;

  /// Sets `draft.sources`, after all other flags. Without inputs the draft takes the file's. An input that is the name
  /// or the address of one of the file's sources takes its settings. Any other turns the file's outputs off.
  void apply_sources(Draft& draft) const;

 private:
  void drop_outputs(Draft& draft) const;
  SourceArguments arguments_of(const io::SourceConfig& source, Draft draft) const;

  std::set<std::string> typed_;
  io::Config config_;
};

}  // namespace detector::cli
