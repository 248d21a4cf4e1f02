// Settings as text, read as the program reads them.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "cli/config_flags.h"
#include "file_name.h"
#include "interpreter.h"
#include "io/box_rules.h"
#include "io/config.h"
#include "io/place_text.h"
#include "points.h"
#include "vision/places.h"

namespace detector::python {
namespace {

std::pair<std::string, Points> parse_place(const std::string& text, const std::string& what, bool line) {
  const auto as_zone = [](const NamedLine& ends) { return NamedZone{{ends.from, ends.to}, ends.name}; };
  const NamedZone shape = line ? as_zone(io::parse_line(text, what)) : io::parse_zone(text, what);
  Points points;
  for (const Point point : shape.corners) points.emplace_back(point.x, point.y);
  return {shape.name, points};
}

void check_corners(const Points& points, const std::string& what) { check_zone(from_pairs(points), what); }

std::vector<FileName> file_names(const std::vector<std::string>& words) {
  std::vector<FileName> names;
  for (const std::string& word : words) names.push_back({word});
  return names;
}

}  // namespace

void bind_settings(nb::module_& module) {
  nb::class_<io::Setting>(module, "Setting")
      .def_ro("key", &io::Setting::key)
      .def_prop_ro("values", [](const io::Setting& self) { return file_names(self.values); })
      .def_prop_ro("line", [](const io::Setting& self) { return self.at.line; })
      .def("is_on", io::is_on);
  nb::class_<io::SourceConfig>(module, "SourceConfig")
      .def_prop_ro("source", [](const io::SourceConfig& self) { return FileName{self.source}; })
      .def_ro("name", &io::SourceConfig::name)
      .def_ro("settings", &io::SourceConfig::settings);
  nb::class_<io::Config>(module, "Config")
      .def_ro("settings", &io::Config::settings)
      .def_prop_ro("model_files", [](const io::Config& self) { return file_names(self.model_files); })
      .def_ro("sources", &io::Config::sources)
      .def("find_source", [](const io::Config& self, const FileName& word) { return io::find_source(self, word.text); })
      .def("source_suffix", io::source_suffix);
  module.def("warn_of_unused_outputs", [](const FileName& path, const std::vector<std::string>& keys) {
    io::warn_of_unused_outputs(log_to_python, path.text, keys);
  });
  module.def("read_config", [](const FileName& path) {
    io::Config config = io::read_config(path.path());
    cli::check_settings(config);
    return config;
  });
  module.def("parse_thresholds", [](const std::string& text, const std::string& what) {
    const io::Thresholds thresholds = io::parse_thresholds(text, what);
    return std::pair(thresholds.general, thresholds.by_class);
  });
  module.def("classes_called", io::classes_called);
  module.def("comma_items", [](const std::string& text) { return io::comma_items(text); });
  module.def("parse_place", parse_place);
  module.def("check_zone", check_corners);
}

}  // namespace detector::python
