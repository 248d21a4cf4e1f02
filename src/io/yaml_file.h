// A YAML file as a tree of text, in which every node knows its line.
#pragma once

#include <string>
#include <vector>

namespace detector::io {

struct YamlNode {
  enum Kind { null, scalar, list, map } kind = null;
  int line = 0;                 ///< From 1. That of its key, if it has one.
  std::string key;              ///< If it is one of a map's items.
  std::string text;             ///< Of a scalar, as it was written: "0.5" and "no" stay text.
  std::vector<YamlNode> items;  ///< Of a list or a map, in order.
};

/// One document, with its aliases and `<<` keys expanded. The file may have 1 MB, 32 levels, and 100,000 values or
/// 16 MB once expanded. Throws an Error that names the file and the line, and quotes no value.
YamlNode read_yaml(const std::string& path);

}  // namespace detector::io
