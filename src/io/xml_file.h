// An XML file as a tree of elements, each of which knows its line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace detector::io {

struct XmlNode {
  std::string name;  ///< In lower case.
  std::string text;  ///< Without outer blanks, and without that of its children.
  int line = 0;
  std::vector<XmlNode> children;

  /// The first of that name, or null.
  const XmlNode* child(std::string_view wanted) const;
};

/// The root element, without attributes. The file may have 16 MB and 32 levels, and may not declare entities. Throws an
/// Error that names the file and the line.
XmlNode read_xml(const std::string& path);

}  // namespace detector::io
