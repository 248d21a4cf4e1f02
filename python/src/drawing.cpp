// Drawing a result.
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "detections.h"
#include "points.h"
#include "vision/scene.h"

namespace detector::python {
namespace {

using Tally = std::tuple<std::string, Points, ClassCounts, ClassCounts>;  // Of a line or a zone, after its name.

Tallies counts_of(const std::vector<Tally>& lines, const std::vector<Tally>& zones) {
  Tallies counts;
  for (const auto& [name, points, forward, backward] : lines) {
    const std::vector<Point> ends = from_pairs(points);
    counts.lines.push_back({{ends.at(0), ends.at(1), name}, forward, backward});
  }
  for (const auto& [name, points, inside, entered] : zones) {
    counts.zones.push_back({{from_pairs(points), name}, inside, entered});
  }
  return counts;
}

void draw(const Drawable& pixels, const Detections& found, const std::vector<std::string>& names,
          const std::vector<Detections>& earlier, const Detections& candidates, const std::vector<Tally>& lines,
          const std::vector<Tally>& zones, const DrawStyle& style) {
  const WithoutGil released;
  check_style(style);
  Trails trails;
  for (const Detections& frame : earlier) trails.follow(frame.detections, frame.ids, style);
  trails.follow(found.detections, found.ids, style);
  draw_scene(canvas_of(pixels),
             {found.detections, names, found.ids, counts_of(lines, zones), trails, &candidates.detections}, style);
}

}  // namespace

void bind_drawing(nb::module_& module) {
  nb::class_<DrawStyle>(module, "DrawStyle")
      .def(nb::init<>())
      .def_rw("boxes", &DrawStyle::boxes)
      .def_rw("masks", &DrawStyle::masks)
      .def_rw("keypoints", &DrawStyle::keypoints)
      .def_rw("limbs", &DrawStyle::limbs)
      .def_rw("keypoint_radius", &DrawStyle::keypoint_radius)
      .def_rw("counts", &DrawStyle::counts)
      .def_rw("ids", &DrawStyle::ids)
      .def_rw("names", &DrawStyle::names)
      .def_rw("confidences", &DrawStyle::confidences)
      .def_rw("colour_by_track", &DrawStyle::colour_by_track)
      .def_rw("trail", &DrawStyle::trail)
      .def_rw("line_width", &DrawStyle::line_width)
      .def_rw("font_size", &DrawStyle::font_size)
      .def_rw("font", &DrawStyle::font)
      .def_rw("blur", &DrawStyle::blur)
      .def_rw("blurred_classes", &DrawStyle::blurred_classes);
  module.attr("MAX_LINE_WIDTH") = kMaxLineWidth;
  module.attr("LEAST_FONT_SIZE") = kLeastFontSize;
  module.attr("MAX_FONT_SIZE") = kMaxFontSize;
  module.attr("RECENT_FRAMES") = kRecentFrames;
  module.def("draw", draw);
}

}  // namespace detector::python
