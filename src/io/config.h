// A -config file: flags in YAML, and sources with settings of their own. The program and Python each give them meaning.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "detector/error.h"

namespace detector::io {

struct Setting {
  std::string key;  ///< The flag's name, without its dash.
  /// What would follow the flag on the command line, for each time that it would be given. Passwords are masked.
  std::vector<std::string> values;
  Location at;
};

struct SourceConfig {
  std::string source;  ///< With its password. A number has become that camera's device.
  std::string name;    ///< May be empty.
  std::vector<Setting> settings;
};

struct Config {
  std::vector<Setting> settings;
  std::vector<std::string> model_files;  ///< The words of `models`, or of a `model` that is a list.
  Location models_at;
  std::vector<SourceConfig> sources;
};

/// A model, a source, a font or a key file that is not in the working directory is looked for beside the file. Throws
/// Error.
Config read_config(const std::string& path);

/// The place in `sources` of the one that has `word` as its name or address, or that is the same file.
std::optional<std::size_t> find_source(const Config& config, const std::string& word);

/// What sets the files of a source apart: "-gate" for its name, or else "-2" if it is the second of several.
std::string source_suffix(const Config& config, std::size_t index);

/// The outputs of a file that lists sources are theirs, so a run on another input leaves them out, and warns of that.
void warn_of_unused_outputs(const LogSink& log, const std::string& path, const std::vector<std::string>& keys);

/// The value of a switch: true, false, yes, no, on, off, 1 or 0. Throws a UsageError that leaves out its place.
bool is_on(const Setting& setting);

/// The word without its password, if it is a source's name. Only the inputs of `demo` need their passwords; a source's
/// name anywhere else is a slip that a message will repeat.
std::string masked(const std::string& word);

}  // namespace detector::io
