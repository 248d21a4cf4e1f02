#include "io/place_text.h"

#include <set>

#include "base/text.h"
#include "darknet/numbers.h"
#include "darknet/text_file.h"
#include "io/box_rules.h"
#include "vision/places.h"

namespace detector::io {
namespace {

// `check` throws an Error if the points do not make the shape.
template <class Check>
NamedZone parse_points(const std::string& text, const std::string& what, const char* expected, const Check& check) {
  const auto wrong = [&] {
    return UsageError(concat(what, " cannot be ", darknet::quote(text)), concat("give ", expected));
  };
  const std::size_t equals = text.rfind('=');
  NamedZone shape;
  if (equals != std::string::npos) shape.name = darknet::trim(std::string_view(text).substr(0, equals));
  const auto coordinate = [&](const std::string& item) {
    const darknet::Number number = darknet::leading_real(item);
    if (number.length != item.size() || !(number.value >= 0 && number.value <= 1)) throw wrong();
    return static_cast<float>(number.value);
  };
  const std::vector<std::string> items = comma_items(std::string_view(text).substr(equals + 1));
  if (items.size() % 2 != 0) throw wrong();
  for (std::size_t at = 0; at < items.size(); at += 2) {
    shape.corners.push_back({coordinate(items[at]), coordinate(items[at + 1])});
  }
  try {
    check(shape.corners);
  } catch (const Error&) {
    throw wrong();
  }
  return shape;
}

}  // namespace

NamedLine parse_line(const std::string& text, const std::string& what) {
  const NamedZone ends =
      parse_points(text, what, "two different points as fractions of the picture from 0 to 1, such as 0,0.5,1,0.5",
                   [](const std::vector<Point>& points) {
                     if (points.size() != 2) throw Error("a line has two ends", "");
                     check_line(points[0], points[1], "");
                   });
  return {ends.corners[0], ends.corners[1], ends.name};
}

NamedZone parse_zone(const std::string& text, const std::string& what) {
  return parse_points(
      text, what,
      "three corners or more around an area, as fractions of the picture from 0 to 1, such as 0,0,0.5,0,0.5,1,0,1",
      [](const std::vector<Point>& points) { check_zone(points, ""); });
}

std::string place_name(const std::string& name, bool line, std::size_t index) {
  return name.empty() ? concat(line ? "line " : "zone ", index + 1) : name;
}

void check_place_names(const std::vector<NamedLine>& lines, const std::vector<NamedZone>& zones) {
  std::set<std::string> taken;
  const auto take = [&](const std::string& name) {
    if (taken.insert(name).second) return;
    throw UsageError("two lines or zones are called " + darknet::quote(name), "give each a name of its own");
  };
  for (std::size_t i = 0; i < lines.size(); ++i) take(place_name(lines[i].name, true, i));
  for (std::size_t i = 0; i < zones.size(); ++i) take(place_name(zones[i].name, false, i));
}

}  // namespace detector::io
