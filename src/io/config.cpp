#include "io/config.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "base/environment.h"
#include "base/error.h"
#include "base/joined.h"
#include "base/text.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "io/escape.h"
#include "io/passwords.h"
#include "io/suggest.h"
#include "io/usage_error.h"
#include "io/yaml_file.h"

namespace detector::io {
namespace {

using Words = std::vector<std::string>;

bool is_among(const std::string& word, const Words& words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// Flags are copied from the command line with their dashes.
std::string key_of(const YamlNode& item) {
  const std::string key = lower_case(masked(item.key));
  return key.substr(std::min(key.find_first_not_of('-'), key.size()));
}

// As on the command line: a list has commas between its items, and a map's items are KEY=VALUE.
std::string flat_text(const YamlNode& node) {
  std::string text = masked(std::string(darknet::trim(node.text)));
  for (const YamlNode& item : node.items) {
    const bool keyed = node.kind == YamlNode::map && item.key != "default";
    text += (text.empty() ? "" : ",") + (keyed ? masked(item.key) + "=" : "") + flat_text(item);
  }
  return text;
}

// A number or a point, as opposed to a whole line or zone.
bool is_part_of_a_shape(const YamlNode& node) {
  if (node.kind == YamlNode::scalar) return node.text.find(',') == std::string::npos;
  return node.kind == YamlNode::list && node.items.size() == 2 && node.items[0].kind == YamlNode::scalar;
}

void add_shapes(const YamlNode& node, Words& shapes) {
  if (node.kind == YamlNode::map) {
    for (const YamlNode& item : node.items) shapes.push_back(masked(item.key) + "=" + flat_text(item));
  } else if (node.kind == YamlNode::list && (node.items.empty() || !is_part_of_a_shape(node.items[0]))) {
    for (const YamlNode& item : node.items) add_shapes(item, shapes);
  } else {
    shapes.push_back(flat_text(node));
  }
}

// What a shell would have done on the command line.
std::string with_home(const std::string& path) {
  const std::string home = environment("HOME");
  return path.rfind("~/", 0) == 0 && !home.empty() ? home + path.substr(1) : path;
}

class ConfigReader {
 public:
  explicit ConfigReader(std::string path) : path_(std::move(path)) {}

  Config read() {
    const YamlNode root = read_yaml(path_);
    if (root.kind == YamlNode::null) return {};
    if (root.kind != YamlNode::map) fail(root, "the file holds no settings", "write each as in `thresh: 0.3`");
    for (const YamlNode& item : checked_items(root)) {
      const std::string key = key_of(item);
      if (key == "sources" || key == "source") {
        for (const YamlNode& source : listed(item)) add_source(source);
      } else if (key == "models" || (key == "model" && item.kind == YamlNode::list)) {
        for (const YamlNode& word : listed(item)) add_model_words(word);
        config_.models_at = {path_, item.line};
      } else {
        config_.settings.push_back(setting_of(item));
      }
    }
    return std::move(config_);
  }

 private:
  [[noreturn]] void fail(const YamlNode& node, const std::string& cause, const std::string& remedy) const {
    throw UsageError({path_, node.line}, cause, remedy);
  }

  static std::vector<YamlNode> listed(const YamlNode& node) {
    return node.kind == YamlNode::list ? node.items : std::vector{node};
  }

  const std::vector<YamlNode>& checked_items(const YamlNode& map) const {
    std::set<std::string> keys;
    for (const YamlNode& item : map.items) {
      const std::string key = darknet::quote(key_of(item));
      if (!keys.insert(key_of(item)).second) fail(item, key + " is given twice", "give it once");
      if (item.kind != YamlNode::null) continue;
      fail(item, key + " has no value",
           is_among(key_of(item), {"sources", "models"}) ? "list them below it, each after a dash, or remove it"
                                                         : "give it one after the colon, or remove it");
    }
    return map.items;
  }

  std::string word_of(const YamlNode& node, const std::string& what) const {
    const std::string_view word = darknet::trim(node.text);
    if (node.kind != YamlNode::scalar || word.empty())
      fail(node, what + " is not plain text", "give one word, in quotes if it holds a colon");
    return std::string(word);
  }

  std::string found(const std::string& word) const {
    const std::string file = with_home(word);
    const std::string beside = std::filesystem::path(path_).parent_path() / file;
    return !darknet::path_exists(file) && darknet::path_exists(beside) ? beside : file;
  }

  // One of the service's models may be NAME=FILE.
  std::string found_model(const std::string& word) const {
    const std::size_t file = darknet::path_exists(found(word)) ? 0 : word.find('=') + 1;
    const bool is_a_name = word.find_first_of("./", file) == std::string::npos;
    return is_a_name ? word : word.substr(0, file) + found(word.substr(file));
  }

  void add_model_words(const YamlNode& node) {
    if (node.kind == YamlNode::list) {
      for (const YamlNode& item : node.items) add_model_words(item);
    } else {
      config_.model_files.push_back(found_model(masked(word_of(node, "a model"))));
    }
  }

  Setting setting_of(const YamlNode& item) const {
    Setting setting = {key_of(item), {}, {path_, item.line}};
    if (is_among(setting.key, {"count_line", "count_zone", "ignore_zone"})) {
      add_shapes(item, setting.values);
    } else if (setting.key == "model") {
      setting.values = {found_model(masked(word_of(item, "model")))};
    } else if (item.kind == YamlNode::map && setting.key != "thresh") {
      fail(item, darknet::quote(setting.key) + " takes no keys of its own",
           "check the indentation of the lines below it");
    } else if (item.kind == YamlNode::scalar || !item.items.empty()) {
      const bool is_read = is_among(setting.key, {"font", "api_key_file"});
      setting.values = {is_read ? found(flat_text(item)) : with_home(flat_text(item))};
    }
    if (setting.key == "blur" && item.kind == YamlNode::scalar) {  // 0 and 1 are classes.
      const std::string word = lower_case(flat_text(item));
      if (is_among(word, {"true", "yes", "on"})) setting.values = {"all"};
      if (is_among(word, {"false", "no", "off"})) setting.values.clear();
    }
    return setting;
  }

  void add_source(const YamlNode& node) {
    const Words own = {"source",     "name",       "thresh", "classes",   "ignore_zone",
                       "count_line", "count_zone", "track",  "vid_stride"};
    SourceConfig source;
    if (node.kind != YamlNode::map) source.source = word_of(node, "a source");
    for (const YamlNode& item : checked_items(node)) {
      const std::string key = key_of(item);
      if (!is_among(key, own)) {
        fail(item, "a source has no setting " + darknet::quote(key),
             suggest(
                 key, own,
                 "it takes source, name, thresh, classes, ignore_zone, count_line, count_zone, track and vid_stride"));
      }
      if (key == "source") source.source = word_of(item, key);
      if (key == "name") source.name = masked(word_of(item, key));
      if (key != "source" && key != "name") source.settings.push_back(setting_of(item));
    }
    if (source.source.empty())
      fail(node, "this source has no address", "add `source:` with a file, a URL or a camera's number");
    const bool camera = source.source.find_first_not_of("0123456789") == std::string::npos;
    source.source = found(source.source);
    if (camera && !darknet::path_exists(source.source)) source.source.insert(0, "/dev/video");
    if (!source.name.empty() && !names_.insert(safe_file_name(source.name)).second) {
      fail(node, "two sources are called " + darknet::quote(source.name), "give each a name of its own");
    }
    config_.sources.push_back(std::move(source));
  }

  const std::string path_;
  Config config_;
  std::set<std::string> names_;
};

}  // namespace

Config read_config(const std::string& path) { return ConfigReader(path).read(); }

std::optional<std::size_t> find_source(const Config& config, const std::string& word) {
  const std::vector<SourceConfig>& sources = config.sources;
  auto found = std::find_if(sources.begin(), sources.end(), [&](const SourceConfig& own) { return own.name == word; });
  if (found == sources.end() || word.empty()) {
    found = std::find_if(sources.begin(), sources.end(), [&](const SourceConfig& own) {
      std::error_code ignored;
      return own.source == word || std::filesystem::equivalent(own.source, word, ignored);
    });
  }
  return found == sources.end() ? std::nullopt : std::optional<std::size_t>(found - sources.begin());
}

std::string source_suffix(const Config& config, std::size_t index) {
  const std::string& name = config.sources.at(index).name;
  return !name.empty() ? "-" + safe_file_name(name) : config.sources.size() > 1 ? concat("-", index + 1) : "";
}

void warn_of_unused_outputs(const LogSink& log, const std::string& path, const std::vector<std::string>& keys) {
  if (keys.empty()) return;
  warn(log, {path}, "an input is none of this file's sources, so its outputs are left out: " + joined(keys, ", "),
       "name the outputs that this run should write");
}

bool is_on(const Setting& setting) {
  const std::string word = setting.values.empty() ? "" : lower_case(setting.values.front());
  if (is_among(word, {"true", "yes", "on", "1"})) return true;
  if (is_among(word, {"false", "no", "off", "0"})) return false;
  throw UsageError(concat(setting.key, " cannot be ", darknet::quote(word)), "give true or false");
}

std::string masked(const std::string& word) {
  const bool source = word.find("://") != std::string::npos || word.find('!') != std::string::npos;
  return source && !darknet::path_exists(word) ? without_password(word) : word;
}

}  // namespace detector::io
