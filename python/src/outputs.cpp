// Result files, and the guard that keeps them from replacing inputs.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/files.h"
#include "bindings.h"
#include "detections.h"
#include "file_name.h"
#include "interpreter.h"
#include "io/backups.h"
#include "io/datasets/coco.h"
#include "io/datasets/label_path.h"
#include "io/escape.h"
#include "io/output_guard.h"
#include "io/results.h"
#include "vision/draw.h"

namespace detector::python {
namespace {

void open_results(io::ResultWriter* self, const FileName& path, const std::vector<std::string>& names, bool live,
                  bool tracked) {
  io::ResultOptions options;
  options.live = live;
  options.track_column = tracked;
  options.time_column = live;
  options.log = log_to_python;
  const WithoutGil released;
  new (self) io::ResultWriter(path.path(), io::result_format(path.text), names, options);
}

void add_results(io::ResultWriter& writer, std::int64_t id, const FileName& filename, std::optional<double> time_ms,
                 std::optional<double> unix_ms, const Detections& found) {
  const WithoutGil released;
  writer.add({id, filename.text, found.width, found.height, time_ms, std::nullopt, unix_ms}, found.detections,
             found.ids);
}

void open_file(OutputFile* self, const FileName& path) {
  const WithoutGil released;  // Opening a pipe waits for its reader.
  new (self) OutputFile(path.path());
}

void write_to(OutputFile& file, const nb::bytes& data) {
  const std::string_view bytes(data.c_str(), data.size());
  const WithoutGil released;
  file.write(bytes);
}

std::vector<FileName> label_files(const FileName& picture) {
  std::vector<FileName> files;
  for (const std::string& path : io::label_files(picture.path())) files.push_back({path});
  return files;
}

}  // namespace

void bind_outputs(nb::module_& module) {
  // The guard's methods keep the GIL, which is all that guards it.
  nb::class_<io::OutputGuard>(module, "OutputGuard")
      .def(nb::init<>())
      .def("protect", [](io::OutputGuard& self, const FileName& input) { self.protect(input.text); })
      .def("is_input", [](const io::OutputGuard& self, const FileName& file) { return self.is_input(file.path()); })
      .def("check", [](const io::OutputGuard& self, const FileName& output) { self.check(output.path()); });
  nb::class_<io::ResultWriter>(module, "ResultWriter")
      .def("__init__", open_results)
      .def("add", add_results, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def("finish", &io::ResultWriter::finish, nb::call_guard<WithoutGil>());
  nb::class_<OutputFile>(module, "OutputFile")
      .def("__init__", open_file)
      .def("write", write_to)
      .def("fileno", &OutputFile::descriptor)
      .def("commit", &OutputFile::commit, nb::call_guard<WithoutGil>());
  module.def("make_folder", [](const FileName& path) { make_folder(path.path()); });
  module.def("label_files", label_files);
  module.def("other_labels", [](const FileName& picture) {
    const std::string voc = io::voc_label_file(picture.path());
    return FileName{voc.empty() ? io::coco_file_near(picture.path()) : voc};
  });
  module.def("keep_aside", [](const FileName& path) { return FileName{io::keep_aside(path.path())}; });
  module.def("csv_cell", [](const FileName& text) { return io::csv_cell(text.text); });
  module.def("safe_file_name", [](const FileName& text) { return io::safe_file_name(text.text); });
  module.def("is_hidden_class", is_hidden_class);
}

}  // namespace detector::python
