#include "cli/config_flags.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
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
    if (flag == nullptr) fail_unknown_flag("-" + key);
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

}  // namespace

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
  if (draft.inputs.empty() && typed_.count("c") == 0) {
    for (const io::SourceConfig& source : listed) draft.inputs.push_back(address(source));
    draft.sources = std::move(own);
    return;
  }
  for (std::string& input : draft.inputs) {
    const auto found = std::find_if(listed.begin(), listed.end(), [&](const io::SourceConfig& source) {
      return source.name == input || source.source == input;
    });
    draft.sources.push_back(found == listed.end() ? static_cast<SourceArguments&>(draft) : own[found - listed.begin()]);
    if (found != listed.end()) input = address(*found);
  }
}

SourceArguments ConfigFlags::arguments_of(const io::SourceConfig& source, Draft draft) const {
  std::vector<io::Setting> settings = source.settings;
  const auto hidden = [&](const io::Setting& setting) { return typed_.count(setting.key) > 0; };
  settings.erase(std::remove_if(settings.begin(), settings.end(), hidden), settings.end());
  for (const io::Setting& setting : settings) forget_general(setting, draft);
  for (const io::Setting& setting : settings) apply_setting(setting, draft);
  draft.track = draft.track || !draft.count_lines.empty() || !draft.count_zones.empty();
  draft.source_name = source.name;
  return std::move(static_cast<SourceArguments&>(draft));
}

}  // namespace detector::cli
