#include "io/tracker_file.h"

#include <cmath>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "darknet/numbers.h"
#include "darknet/text_file.h"
#include "io/config.h"
#include "io/usage_error.h"
#include "io/yaml_file.h"

namespace detector::io {
namespace {

double number_in(const std::string& path, const YamlNode& node, int most, bool whole) {
  const darknet::Number number = darknet::leading_real(node.text);
  const bool is_number = number.length > 0 && number.length == node.text.size();
  if (is_number && number.value >= 0 && number.value <= most && (!whole || std::floor(number.value) == number.value))
    return number.value;
  throw Error({path, node.line}, concat(node.key, " cannot be ", darknet::quote(node.text)),
              concat("give a ", whole ? "whole " : "", "number from 0 to ", most));
}

bool switch_in(const std::string& path, const YamlNode& node) {
  try {
    return is_on({node.key, {node.text}, {}});
  } catch (const UsageError& error) {
    throw Error({path, node.line}, error.what(), "");
  }
}

void check_type(const std::string& path, const YamlNode& root) {
  for (const YamlNode& node : root.items) {
    if (node.key != "tracker_type") continue;
    if (lower_case(node.text) == "bytetrack") return;
    throw Error({path, node.line}, concat("the tracker ", darknet::quote(node.text), " is not offered"),
                "write tracker_type: bytetrack, or use bytetrack.yaml");
  }
  throw Error({path}, "it names no tracker", "add the line tracker_type: bytetrack, or use bytetrack.yaml");
}

}  // namespace

ByteTrackOptions read_tracker_file(const std::string& path) {
  constexpr int kMostFrames = 1'000'000'000;
  const YamlNode root = read_yaml(path);
  check_type(path, root);
  std::set<std::string> known = {"tracker_type"};
  std::string missing;
  const auto find = [&](const std::string& key) -> const YamlNode* {
    known.insert(key);
    for (const YamlNode& node : root.items) {
      if (node.key == key) return &node;
    }
    missing += (missing.empty() ? "" : " or ") + key;
    return nullptr;
  };
  const auto read_fraction = [&](const std::string& key, float& value) {
    if (const YamlNode* node = find(key)) value = static_cast<float>(number_in(path, *node, 1, false));
  };

  ByteTrackOptions options;
  read_fraction("track_high_thresh", options.high_threshold);
  read_fraction("track_low_thresh", options.low_threshold);
  read_fraction("new_track_thresh", options.new_threshold);
  read_fraction("match_thresh", options.match_threshold);
  if (const YamlNode* node = find("track_buffer"))
    options.buffer = static_cast<int>(number_in(path, *node, kMostFrames, true));
  if (const YamlNode* node = find("fuse_score")) options.fuse_score = switch_in(path, *node);
  for (const YamlNode& node : root.items) {
    if (missing.empty() || known.count(node.key) != 0) continue;
    throw Error({path, node.line}, concat("ByteTrack has no setting ", darknet::quote(node.key)),
                concat("remove it, or write ", missing));
  }
  return options;
}

}  // namespace detector::io
