#include "io/yaml_file.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "build_config.h"
#include "darknet/text_file.h"
#include "io/passwords.h"

#if DETECTOR_YAML
#include <yaml.h>
#endif

namespace detector::io {

#if DETECTOR_YAML
namespace {

constexpr std::size_t kMostFileBytes = 1 << 20;
constexpr int kMostLevels = 32;
constexpr std::size_t kMostValues = 100'000;
constexpr std::size_t kMostExpandedBytes = 16 << 20;

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument names a member.
#define YAML_FUNCTION(name) \
  decltype(&yaml_##name) name = reinterpret_cast<decltype(name)>(library.symbol("yaml_" #name))

struct LibYaml {
  SharedLibrary library{{"libyaml-0.so.2"}, "install the package libyaml-0-2"};
  YAML_FUNCTION(parser_initialize);
  YAML_FUNCTION(parser_set_input_string);
  YAML_FUNCTION(parser_parse);
  YAML_FUNCTION(parser_delete);
  YAML_FUNCTION(event_delete);
};

const LibYaml& libyaml() {
  static const LibYaml loaded;
  return loaded;
}

std::string text_of(const yaml_char_t* text) { return text == nullptr ? "" : reinterpret_cast<const char*>(text); }

// Whether a URL stops where its password could go on: before its path, or at something that is no port.
bool may_end_in_password(std::string_view text) {
  const std::size_t scheme = text.rfind("://");
  if (scheme == std::string_view::npos) return false;
  const std::string_view rest = text.substr(scheme + 3);
  const std::string_view authority = rest.substr(0, rest.find('/'));
  if (authority.find(':') == std::string_view::npos) return false;
  const std::string_view host = authority.substr(authority.find_last_of("@]") + 1);
  const std::size_t port = host.find(':');
  const bool has_odd_port =
      port != std::string_view::npos && host.find_first_not_of("0123456789", port + 1) != std::string_view::npos;
  return authority.size() == rest.size() || has_odd_port;
}

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path), text_(darknet::read_text(path, kMostFileBytes)) {
    if (yaml_.parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_.parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text_.data()), text_.size());
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    yaml_.event_delete(&event_);
    yaml_.parser_delete(&parser_);
  }

  YamlNode document() {
    YamlNode root;
    while (next() != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      next();
      YamlNode another = node(1);
      if (another.kind == YamlNode::null) continue;
      if (root.kind != YamlNode::null) fail(another.line, "a second document starts here", "remove the --- above it");
      root = std::move(another);
    }
    return root;
  }

 private:
  [[noreturn]] void fail(int line, const std::string& cause, const std::string& remedy) const {
    throw Error({path_, line}, cause, remedy);
  }

  yaml_event_type_t next() {
    yaml_.event_delete(&event_);
    if (yaml_.parser_parse(&parser_, &event_) != 0) return event_.type;
    const std::string problem = concat("this is not valid YAML: ", parser_.problem != nullptr ? parser_.problem : "");
    if (parser_.error == YAML_READER_ERROR) {
      const std::string_view before = std::string_view(text_).substr(0, parser_.problem_offset);
      fail(1 + static_cast<int>(std::count(before.begin(), before.end(), '\n')), problem, "save the file as UTF-8");
    }
    const bool escape = problem.find("escape") != std::string::npos || problem.find("hexdecimal") != std::string::npos;
    fail(static_cast<int>(parser_.problem_mark.line) + 1,
         problem + (parser_.context != nullptr
                        ? concat(" ", parser_.context, " from line ", parser_.context_mark.line + 1)
                        : ""),
         escape ? "put text that holds a backslash in single quotes, not double ones"
                : "indent with spaces, and put text that holds a colon, # or a bracket in quotes");
  }

  // A comma, a # or a colon in a password ends plain text. Neither piece is then an address that would be masked.
  void refuse_split_password(const YamlNode& scalar) {
    if (!may_end_in_password(scalar.text)) return;
    const std::size_t start = text_.find(scalar.text, searched_);
    if (start == std::string::npos) return;
    searched_ = start + scalar.text.size();
    constexpr std::size_t kLongestPassword = 256;
    std::string_view rest = std::string_view(text_).substr(searched_, kLongestPassword);
    rest = rest.substr(0, std::min(rest.find('\n'), rest.find("://")));
    if (rest.find('@') == std::string_view::npos) return;
    fail(scalar.line, "an @ follows this address, so YAML may have cut it at a sign in its password",
         "put the address in single quotes");
  }

  // The node that starts with the current event.
  YamlNode node(int level) {
    YamlNode made;
    made.line = static_cast<int>(event_.start_mark.line) + 1;
    if (event_.type == YAML_ALIAS_EVENT) {
      const auto found = anchors_.find(text_of(event_.data.alias.anchor));
      if (found == anchors_.end())
        fail(made.line, "no anchor above has this alias's name", "put text that starts with * in quotes");
      charge(found->second, level, made.line);
      return found->second;
    }
    std::string anchor;
    if (event_.type == YAML_SCALAR_EVENT) {
      const auto& scalar = event_.data.scalar;
      anchor = text_of(scalar.anchor);
      made.text = text_of(scalar.value);
      if (made.text.size() != scalar.length)
        fail(made.line, "the text holds a zero byte", "put a path in single quotes");
      if (scalar.style == YAML_PLAIN_SCALAR_STYLE) refuse_split_password(made);
      const bool null = made.text.empty() || made.text == "~" || lower_case(made.text) == "null";
      made.kind = null && scalar.style == YAML_PLAIN_SCALAR_STYLE ? YamlNode::null : YamlNode::scalar;
    } else {
      made.kind = event_.type == YAML_MAPPING_START_EVENT ? YamlNode::map : YamlNode::list;
      anchor =
          text_of(made.kind == YamlNode::map ? event_.data.mapping_start.anchor : event_.data.sequence_start.anchor);
    }
    charge(made, level, made.line);
    if (made.kind == YamlNode::map) made.items = map_items(level + 1);
    while (made.kind == YamlNode::list && next() != YAML_SEQUENCE_END_EVENT) made.items.push_back(node(level + 1));
    if (anchor.empty()) return made;
    charge(made, level, made.line);
    return anchors_[anchor] = std::move(made);
  }

  std::vector<YamlNode> map_items(int level) {
    std::vector<YamlNode> items;
    std::vector<YamlNode> merged;
    std::set<std::string> keys;
    while (next() != YAML_MAPPING_END_EVENT) {
      const YamlNode key = node(level);
      if (key.kind == YamlNode::list || key.kind == YamlNode::map)
        fail(key.line, "a key is not plain text", "write KEY: VALUE");
      if (!keys.insert(key.text).second) {
        fail(key.line, darknet::quote(without_password(key.text)) + " is given twice",
             "give it once, with a list if it has several values");
      }
      next();
      YamlNode value = node(level);
      value.key = key.text;
      value.line = key.line;
      if (key.text == "<<" && value.kind == YamlNode::list) {
        merged = std::move(value.items);
      } else {
        (key.text == "<<" ? merged : items).push_back(std::move(value));
      }
    }
    for (YamlNode& other : merged) {
      if (other.kind != YamlNode::map) fail(other.line, "<< merges only maps", "give it an alias of one");
      for (YamlNode& item : other.items) {
        if (keys.insert(item.key).second) items.push_back(std::move(item));
      }
    }
    return items;
  }

  // Aliases of aliases multiply, so every copy counts against the limits before it is made.
  void charge(const YamlNode& copied, int level, int line) {
    if (level > kMostLevels) fail(line, concat("the nesting is deeper than the limit of ", kMostLevels), "flatten it");
    bytes_ += copied.key.size() + copied.text.size();
    if (++values_ > kMostValues || bytes_ > kMostExpandedBytes) {
      fail(line,
           concat("with its aliases, the file is above the limit of ", kMostValues, " values or ",
                  describe_bytes(kMostExpandedBytes)),
           "make it smaller");
    }
    for (const YamlNode& item : copied.items) charge(item, level + 1, line);
  }

  const LibYaml& yaml_ = libyaml();
  const std::string path_;
  const std::string text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, YamlNode> anchors_;
  std::size_t searched_ = 0;  // Where in `text_` the last address ended.
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

YamlNode read_yaml(const std::string& path) { return Reader(path).document(); }
#else
YamlNode read_yaml(const std::string& path) {
  throw Error({path}, "reading YAML needs libyaml, and this build has YAML=0", "install libyaml-dev and build again");
}
#endif

}  // namespace detector::io
