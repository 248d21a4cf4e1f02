#include "cli/config_flags.h"

#include <algorithm>
#include <type_traits>

#include "base/error.h"
#include "base/text.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "engine/catalog.h"

namespace detector::cli {
namespace {

template <class Action>
auto with_place(const Location& at, const Action& action) {
  try {
    return action();
  } catch (const UsageError& error) {
    throw UsageError(at, error.what(), "");
  }
}

void apply_setting(const io::Setting& setting, Draft& draft) {
  const std::string& key = setting.key;
  with_place(setting.at, [&] {
    const Flag* flag = find_flag(key, draft.command);
    if (flag == nullptr) fail_unknown_flag("-" + key, draft.command);
    if (key == "config" || key == "help" || key == "h" || key == "version") {
      throw UsageError(key + " has no place in a file", "give it on the command line");
    }
    if (flag->value.empty()) {
      if (io::is_on(setting)) apply_flag({key, {key, ""}}, draft);
      return;
    }
    for (const std::string& value : setting.values) {
      if (value.empty()) throw UsageError(key + " needs a value", concat("give ", key, ": ", flag->value));
      apply_flag({key, {key, value}}, draft);
    }
  });
  if (key == "thresh") draft.thresh_origin = format_message(setting.at, key, "");
  if (key == "classes") draft.classes_origin = format_message(setting.at, key, "");
  if (key == "blur") draft.blur_origin = format_message(setting.at, key, "");
}

// A source's setting replaces the general one. Thresholds by class alone are added to it.
void forget_general(const io::Setting& setting, Draft& draft) {
  const std::string& key = setting.key;
  if (key == "classes") draft.classes.clear();
  if (key == "ignore_zone") draft.ignore_zones.clear();
  if (key == "count_line") draft.count_lines.clear();
  if (key == "count_zone") draft.count_zones.clear();
  if (key == "track") draft.track = false;
  if (key != "thresh" || setting.values.empty()) return;
  if (with_place(setting.at, [&] { return io::parse_thresholds(setting.values.front(), key); }).general)
    draft.thresh = {};
}

void refuse_misspelt_name(const std::string& input, const std::vector<io::SourceConfig>& sources) {
  if (input.find_first_of("./!*?") != std::string::npos || darknet::path_exists(input)) return;
  std::vector<std::string> names;
  for (const io::SourceConfig& source : sources) {
    if (!source.name.empty()) names.push_back(source.name);
  }
  if (const std::string advice = suggest(input, names, ""); !advice.empty())
    throw UsageError("there is no file or source " + darknet::quote(input), advice);
}

}  // namespace

void check_settings(const io::Config& config) {
  const auto check = [](const std::vector<io::Setting>& settings) {
    Draft draft;
    draft.command = Command::demo;
    for (const io::Setting& setting : settings) {
      const Flag* flag = find_flag(setting.key, draft.command);
      if (flag == nullptr || (flag->commands & only(draft.command)) != 0) apply_setting(setting, draft);
    }
  };
  check(config.settings);
  for (const io::SourceConfig& source : config.sources) check(source.settings);
}

ConfigFlags::ConfigFlags(const std::vector<GivenFlag>& typed, Command command) {
  for (const GivenFlag& flag : typed) {
    const bool first = typed_.insert(flag.name).second;
    if (flag.name != "config") continue;
    if (!first) throw UsageError("-config is given twice", "put the settings into one file");
    config_ = io::read_config(flag.value.text);
  }
  for (const io::SourceConfig& source : config_.sources) {
    if (command == Command::demo || source.settings.empty()) continue;
    throw UsageError(source.settings.front().at,
                     concat("only demo has settings for each source, and this is ", command_name(command)),
                     "move them to the top level");
  }
}

bool ConfigFlags::quiet() const {
  const auto asks = [](const io::Setting& setting) {
    return setting.key == "quiet" && with_place(setting.at, [&] { return io::is_on(setting); });
  };
  return typed_.count("quiet") > 0 || std::any_of(config_.settings.begin(), config_.settings.end(), asks);
}

void ConfigFlags::apply(Draft& draft) const {
  for (const io::Setting& setting : config_.settings) {
    if (setting.key != "model" && (typed_.count(setting.key) == 0 || setting.key == "config"))
      apply_setting(setting, draft);
  }
}

std::vector<std::string> ConfigFlags::apply_model(Draft& draft) const {
  for (const io::Setting& setting : config_.settings) {
    if (setting.key == "model") apply_setting(setting, draft);
  }
  const std::vector<std::string> known = model_names();
  std::vector<std::string> files;
  for (const std::string& word : config_.model_files) {
    const bool takes_several = draft.command == Command::pull || draft.command == Command::serve;
    if (takes_several || std::find(known.begin(), known.end(), lower_case(word)) == known.end()) {
      files.push_back(word);
    } else {
      apply_setting({"model", {word}, config_.models_at}, draft);
    }
  }
  return files;
}

void ConfigFlags::apply_sources(Draft& draft) const {
  const std::vector<io::SourceConfig>& listed = config_.sources;
  const auto address = [&](const io::SourceConfig& source) {
    return draft.command == Command::demo ? source.source : io::masked(source.source);
  };
  std::vector<SourceArguments> own;  // Also of those that this run leaves out, so that every run checks the file.
  own.reserve(listed.size());
  for (const io::SourceConfig& source : listed) own.push_back(arguments_of(source, draft));
  const bool all = draft.inputs.empty() && typed_.count("c") == 0;
  for (std::size_t at = 0; at < listed.size(); ++at) {
    // In a run of all, the unnamed ones have their numbers already, or share a video if they play in turn.
    if (!all || !listed[at].name.empty()) own[at].file_suffix = io::source_suffix(config_, at);
  }
  if (all) {
    for (const io::SourceConfig& source : listed) draft.inputs.push_back(address(source));
    draft.sources = std::move(own);
    return;
  }
  const std::string camera = concat("/dev/video", draft.camera);
  if (draft.inputs.empty() && io::find_source(config_, camera)) draft.inputs.push_back(camera);
  std::vector<int> numbers;
  bool foreign = draft.inputs.empty();
  for (std::string& input : draft.inputs) {
    const std::optional<std::size_t> found = io::find_source(config_, input);
    draft.sources.push_back(found ? own[*found] : static_cast<SourceArguments&>(draft));
    if (found) input = address(listed[*found]);
    if (!found) refuse_misspelt_name(input, listed);
    numbers.push_back(found ? static_cast<int>(*found) + 1 : 0);
    foreign = foreign || !found;
  }
  if (foreign && !listed.empty()) drop_outputs(draft);
  for (std::size_t at = 0; at < numbers.size() && !foreign; ++at) draft.sources[at].source_number = numbers[at];
  const auto is_the_files = [&](const char* flag, const std::string& name) {
    return !name.empty() && typed_.count(flag) == 0;
  };
  const bool shares_logs = is_the_files("out", draft.out) || is_the_files("events", draft.events) ||
                           is_the_files("json_file_output", draft.json_file_output);
  for (std::size_t at = 0; at < listed.size() && !foreign && shares_logs; ++at) {
    draft.config_inputs.push_back(address(listed[at]));
    draft.config_tracks = draft.config_tracks || own[at].track;
  }
  // The file's events are then those of the sources that this run leaves out.
  if (typed_.count("events") == 0 && any_counts(own) && !any_counts(draft.sources)) draft.events.clear();
}

void ConfigFlags::drop_outputs(Draft& draft) const {
  std::vector<std::string> keys;
  const auto drop = [&](const char* key, auto& value) {
    const std::decay_t<decltype(value)> off = {};
    if (typed_.count(key) > 0 || value == off) return false;
    value = off;
    keys.emplace_back(key);
    return true;
  };
  if (drop("out", draft.out)) drop("resume", draft.resume);
  drop("events", draft.events);
  drop("json_file_output", draft.json_file_output);
  drop("prefix", draft.prefix);
  drop("out_dir", draft.out_dir);
  drop("save_crops", draft.save_crops);
  if (drop("out_filename", draft.out_filename)) {
    drop("segment_sec", draft.segment_sec);
    drop("keep_segments", draft.keep_segments);
    drop("keep_mb", draft.keep_mb);
  }
  io::warn_of_unused_outputs(draft.model.log, draft.config, keys);
}

SourceArguments ConfigFlags::arguments_of(const io::SourceConfig& source, Draft draft) const {
  std::vector<io::Setting> settings = source.settings;
  const auto hidden = [&](const io::Setting& setting) { return typed_.count(setting.key) > 0; };
  settings.erase(std::remove_if(settings.begin(), settings.end(), hidden), settings.end());
  for (const io::Setting& setting : settings) forget_general(setting, draft);
  for (const io::Setting& setting : settings) apply_setting(setting, draft);
  draft.track = draft.track || draft.counts();
  draft.source_name = source.name;
  return std::move(static_cast<SourceArguments&>(draft));
}

}  // namespace detector::cli
