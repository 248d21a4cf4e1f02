// What names stand for, and the passwords in them.
#include "io/inputs.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "file_name.h"
#include "io/numbered_pictures.h"
#include "io/passwords.h"
#include "io/picture_size.h"
#include "io/source_name.h"

namespace detector::python {
namespace {

/// Lets Ctrl-C end a long listing. Taking the GIL for every file would slow it down beside a busy thread.
io::Poll signal_poll() {
  return [calls = 0U]() mutable {
    if (++calls % 4096 != 0) return;
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
}

nb::object error_type(bool missing) {
  return nb::module_::import_("detector._errors").attr(missing ? "MissingFileError" : "Error");
}

nb::tuple list_input(const FileName& name) {
  std::vector<FileName> paths;
  std::vector<std::pair<std::string, bool>> problems;
  io::ListingOptions options;
  options.videos = true;
  options.must_exist = true;
  options.follow_links = true;
  options.unreadable = [&](const Error& error) {
    problems.emplace_back(error.what(), dynamic_cast<const io::MissingInput*>(&error) != nullptr);
  };
  options.poll = signal_poll();
  {
    const WithoutGil released;
    const auto keep = [&](const std::string& path) { paths.push_back({path}); };
    io::for_each_input({name.path()}, keep, options);
  }
  nb::list errors;
  for (const auto& [message, missing] : problems) errors.append(error_type(missing)(to_text(message)));
  return nb::make_tuple(paths, errors);
}

std::vector<FileName> list_numbered(const FileName& pattern) {
  std::vector<FileName> paths;
  try {
    const WithoutGil released;
    io::for_each_numbered(pattern.path(), [&](const std::string& path) { paths.push_back({path}); });
  } catch (const io::MissingInput& error) {
    PyErr_SetObject(error_type(true).ptr(), to_text(error.what()).ptr());
    throw nb::python_error();
  }
  return paths;
}

std::optional<std::pair<int, int>> common_picture_size(const std::vector<FileName>& names) {
  const WithoutGil released;
  io::PathList paths;
  for (const FileName& name : names) paths.add(name.path());
  const std::optional<PictureSize> size = io::common_picture_size(paths);
  if (!size) return std::nullopt;
  return std::pair(size->height, size->width);
}

const char* file_kind(const FileName& name) {
  switch (io::file_kind(name.text)) {
    case io::FileKind::picture: return "picture";
    case io::FileKind::video: return "video";
    case io::FileKind::list: return "list";
    case io::FileKind::other: break;
  }
  return "other";
}

}  // namespace

void bind_inputs(nb::module_& module) {
  module.def("list_input", list_input);
  module.def("list_numbered", list_numbered);
  module.def("common_picture_size", common_picture_size);
  module.def("file_kind", file_kind);
  for (const auto& [title, test] : {std::pair{"is_collection", &io::is_collection},
                                    {"is_url", &io::is_url},
                                    {"is_numbered_pattern", &io::is_numbered_pattern},
                                    {"names_a_stream", &io::names_a_stream},
                                    {"names_a_camera", &io::names_a_camera},
                                    {"names_an_sdp_file", &io::names_an_sdp_file},
                                    {"may_be_a_download", &io::may_be_a_download}}) {
    module.def(title, [function = test](const FileName& name) { return function(name.text); });
  }
  module.def("local_path", [](const FileName& name) { return FileName{io::local_path(name.text)}; });
  module.def("without_password", [](const FileName& name) { return FileName{io::without_password(name.text)}; });
  module.def("hide_passwords", [](const FileName& name, const FileName& line) {
    return FileName{io::Passwords({name.text}).hide(line.text)};
  });
}

}  // namespace detector::python
