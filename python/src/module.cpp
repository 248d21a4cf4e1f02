// detector._engine: the compiled half of the package, which _engine.pyi describes.
#include <dlfcn.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "build_config.h"
#include "detector/system.h"
#include "engine/catalog.h"
#include "file_name.h"
#include "graph/resize.h"
#include "vision/decode.h"
#include "vision/fallback_decoder.h"
#include "vision/pixels.h"

namespace detector::python {
namespace {

// The engine words its remedies for users of make and of the program.
std::string in_pythons_terms(std::string message) {
  constexpr std::pair<std::string_view, std::string_view> kRemedies[] = {
      {"and build again", "and build again, with `pip install --force-reinstall --no-cache-dir .`"},
      {"`make GPU=1`", "`CMAKE_ARGS=-DGPU=1 pip install --force-reinstall --no-cache-dir .`"},
      {"`make OPENCL=1`", "`CMAKE_ARGS=-DOPENCL=1 pip install --force-reinstall --no-cache-dir .`"},
      {"use the demo command", "give the video's path, which must have a video's extension"}};
  for (const auto& [programs, pythons] : kRemedies) {
    if (const std::size_t at = message.rfind(programs); at != std::string::npos)
      message.replace(at, programs.size(), pythons);
  }
  return message;
}

void translate_error(const std::exception_ptr& thrown, void* error_class) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetObject(static_cast<PyObject*>(error_class), to_text(in_pythons_terms(error.what())).ptr());
  }
}

// For the pictures that the engine reads by itself, as when it scores a data set.
void decode_with_pillow(std::string_view file, const std::string& name, Image& image) {
  using Pixels = nb::ndarray<const std::uint8_t, nb::ndim<3>, nb::c_contig, nb::device::cpu>;
  const nb::gil_scoped_acquire held;
  try {
    const nb::object decode = nb::module_::import_("detector._pictures").attr("decode_with_pillow");
    const nb::object picture =
        decode(nb::bytes(file.data(), file.size()), FileName{name}, bytes_per_pixel(image.format));
    const auto pixels = nb::cast<Pixels>(picture.attr("network_input")());
    const auto side = [&](std::size_t axis) { return static_cast<int>(pixels.shape(axis)); };
    convert_pixels({pixels.data(), side(1), side(0), format_of(pixels.shape(2))}, image);
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("detector._errors").attr("Error"))) throw;
    throw Error(nb::cast<FileName>(nb::str(error.value())).text, "");
  }
}

nb::object decode_picture(const nb::bytes& file, const nb::bytes& name, int network_channels) {
  const std::string_view bytes(file.c_str(), file.size());
  const std::string label = from_bytes(name);
  const std::size_t channels = network_channels == 2 ? 4 : network_channels;  // The second is alpha, as is a fourth.
  Image image;
  bool decoded = false;
  {
    const WithoutGil released;
    decoded = decode_image_if_supported(bytes, label, format_of(channels), image);
  }
  if (!decoded) return nb::none();
  return nb::cast(to_array(std::move(image.pixels),
                           {static_cast<std::size_t>(image.height), static_cast<std::size_t>(image.width), channels}));
}

nb::tuple files_of_model(const std::string& name, const nb::bytes& names) {
  const ModelFiles files = named_model(name, from_bytes(names), log_to_python);
  return nb::make_tuple(to_bytes(files.cfg), to_bytes(files.weights), to_bytes(files.names));
}

nb::bytes pull(const std::string& name, const nb::callable& progress) {
  const auto report = [&](std::uint64_t done, std::uint64_t total) {
    const nb::gil_scoped_acquire held;
    progress(done, total);
  };
  std::string path;
  {
    const WithoutGil released;
    path = pull_model(name, report, log_to_python);
  }
  return to_bytes(path);
}

std::vector<std::string> usable_devices() {
  const WithoutGil released;
  std::vector<std::string> ids;
  for (const DeviceInfo& device : list_devices()) {
    if (device.usable) ids.push_back(device.id);
  }
  return ids;
}

// Looked up, since the OpenMP in the process may be an older one that another package brought.
void dismiss_threads() {
  constexpr int kSoftPause = 1;
  void* function = dlsym(RTLD_DEFAULT, "omp_pause_resource_all");
  if (function != nullptr) reinterpret_cast<int (*)(int)>(function)(kSoftPause);
}

}  // namespace

void log_to_python(Severity severity, const std::string& line) {
  const nb::gil_scoped_acquire held;
  const nb::object logger = nb::module_::import_("logging").attr("getLogger")("detector");
  logger.attr(severity == Severity::warning ? "warning" : "info")(to_text(line));
}

}  // namespace detector::python

NB_MODULE(_engine, module) {
  using namespace detector::python;
  nb::set_leak_warnings(false);  // A daemon thread may rightly hold a model to the end.
  nb::object error_class = nb::module_::import_("detector._errors").attr("Error");
  nb::register_exception_translator(translate_error, error_class.release().ptr());
  detector::set_fallback_decoder(decode_with_pillow);
  bind_detections(module);
  bind_drawing(module);
  bind_model(module);
  bind_accuracy(module);
  bind_settings(module);
  bind_tracking(module);
  bind_inputs(module);
  bind_outputs(module);
  bind_video(module);
  bind_datasets(module);
  module.def("decode_picture", decode_picture);
  module.def("is_model_file", [](const FileName& name) { return detector::is_model_file(name.text); });
  module.def("files_of_model", files_of_model);
  module.def("pulled_file", [](const FileName& word) { return FileName{detector::pulled_file(word.text)}; });
  module.def("pull", pull);
  module.def("usable_devices", usable_devices);
  module.def("dismiss_threads", dismiss_threads);
  module.def("version", [] { return detector::build_info().version; });
  module.def("has_stb", [] { return DETECTOR_STB != 0; });
}
