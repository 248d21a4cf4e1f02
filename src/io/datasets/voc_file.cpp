#include "io/datasets/voc_file.h"

#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "darknet/numbers.h"
#include "darknet/text_file.h"
#include "io/xml_file.h"

namespace detector::io {
namespace {

const XmlNode& required(const XmlNode& parent, const char* name, const std::string& path) {
  if (const XmlNode* found = parent.child(name)) return *found;
  throw Error({path, parent.line}, concat("this <", parent.name, "> has no <", name, ">"),
              "give each <object> a <name>, and a <bndbox> with <xmin>, <ymin>, <xmax> and <ymax>");
}

float pixels(const XmlNode& node, const std::string& path) {
  constexpr double kMostPixels = 1e9;
  const darknet::Number number = darknet::leading_real(node.text);
  if (node.text.empty() || number.length != node.text.size() || std::fabs(number.value) > kMostPixels) {
    throw Error({path, node.line}, concat("<", node.name, "> cannot be ", darknet::quote(node.text)),
                "give a number of pixels, with a decimal point if it has a fraction");
  }
  return static_cast<float>(number.value);
}

bool is_difficult(const XmlNode& object, const std::string& path) {
  const XmlNode* flag = object.child("difficult");
  const std::string word = flag == nullptr ? "" : lower_case(flag->text);
  if (word == "1" || word == "true") return true;
  if (word.empty() || word == "0" || word == "false" || word == "unspecified") return false;
  throw Error({path, flag->line}, "<difficult> cannot be " + darknet::quote(flag->text), "give 0 or 1");
}

VocObject read_object(const XmlNode& object, const std::string& path) {
  const XmlNode& name = required(object, "name", path);
  if (name.text.empty()) throw Error({path, name.line}, "this <name> is empty", "write the object's class in it");
  const XmlNode& box = required(object, "bndbox", path);
  const auto edge = [&](const char* tag) { return pixels(required(box, tag, path), path); };
  const Edges edges = {edge("xmin"), edge("ymin"), edge("xmax"), edge("ymax")};
  if (edges.right < edges.left || edges.bottom < edges.top) {
    throw Error({path, box.line}, "this box ends before it starts", "make <xmin> and <ymin> the smaller numbers");
  }
  return {name.text, name.line, edges, is_difficult(object, path)};
}

}  // namespace

VocFile read_voc_file(const std::string& path) {
  VocFile file;
  file.path = path;
  const XmlNode root = read_xml(path);
  if (root.name != "annotation") {
    throw Error({path, root.line},
                concat("the file holds ", darknet::quote(root.name), " where VOC's has <annotation>"),
                "export the labels as Pascal VOC");
  }
  const auto side = [&](const char* tag) {
    const XmlNode* size = root.child("size");
    const XmlNode* found = size == nullptr ? nullptr : size->child(tag);
    return found == nullptr || found->text.empty() ? 0 : static_cast<int>(pixels(*found, path));
  };
  file.size = {side("width"), side("height")};
  for (const XmlNode& node : root.children) {
    if (node.name == "object") file.objects.push_back(read_object(node, path));
  }
  return file;
}

}  // namespace detector::io
