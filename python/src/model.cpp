// Loading and exporting a model, and detecting in arrays.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "detections.h"
#include "detector/export.h"
#include "engine/readers.h"
#include "file_name.h"
#include "io/kernel_names.h"
#include "onnx/input_size.h"
#include "points.h"
#include "shared_model.h"

namespace detector::python {
namespace {

void load(SharedModel* self, const nb::bytes& cfg, const nb::bytes& weights, const nb::bytes& names,
          const std::string& device, std::optional<bool> half, int width, int height, bool letterbox, int threads,
          std::optional<Task> task, std::optional<Fit> fit, std::optional<bool> bgr, std::optional<float> pixel_range,
          std::optional<KernelChoice> kernels) {
  const ModelFiles files = {from_bytes(cfg), from_bytes(weights), from_bytes(names)};
  ModelOptions options;
  options.device = device;
  if (half) options.precision = *half ? Precision::half : Precision::fp32;
  options.width = width;
  options.height = height;
  options.letterbox = letterbox;
  options.threads = threads;
  options.task = task;
  options.fit = fit;
  options.bgr = bgr;
  options.pixel_range = pixel_range;
  options.kernels = kernels.value_or(KernelChoice::automatic);
  options.log = log_to_python;
  const WithoutGil released;
  new (self) SharedModel(files, options);
}

void export_model(const SharedModel& model, const FileName& path, const FileName& names, bool raw) {
  const WithoutGil released;
  export_onnx(path.path(), {model.files().cfg, model.files().weights, names.path()}, model.options(),
              raw ? ExportOutputs::raw : ExportOutputs::boxes);
}

// A loaded model holds its weights only as its kernels have packed them.
std::size_t count_parameters(const SharedModel& model) {
  const WithoutGil released;
  const Network network = read_network(model.files(), model.options());
  std::size_t count = 0;
  for (const Node& node : network.graph.nodes) {
    if (const auto* conv = std::get_if<Conv>(&node.op)) count += conv->weights.size() + conv->bias.size();
  }
  return count;
}

nb::list detect(SharedModel& model, const std::vector<Pixels>& arrays, bool queued, int batch, float threshold,
                float nms, bool agnostic_nms, const std::vector<int>& classes, std::optional<int> max_boxes,
                std::optional<std::pair<int, float>> tiles, const std::map<int, float>& class_thresholds,
                const std::vector<Points>& ignore_zones) {
  DetectRequest request;
  request.options = {threshold, nms, std::nullopt, agnostic_nms, classes, max_boxes};
  request.options.class_thresholds = class_thresholds;
  for (const Points& zone : ignore_zones) request.options.ignore_zones.push_back(from_pairs(zone));
  if (tiles) request.tiling = {tiles->first, tiles->second};
  std::vector<DetectRequest> requests(arrays.size(), request);
  std::vector<Image> spares(arrays.size());
  {
    const WithoutGil released;
    for (std::size_t i = 0; i < arrays.size(); ++i) requests[i].image = view_of(arrays[i], spares[i]);
  }
  std::vector<DetectResult> results = queued ? model.run_queued(requests, batch) : model.run(requests, batch);

  nb::list found;
  for (std::size_t i = 0; i < results.size(); ++i) {
    auto& [detections, times, failure] = results[i];
    if (failure) std::rethrow_exception(failure);
    const ImageView& image = requests[i].image;
    found.append(nb::make_tuple(Detections{std::move(detections), image.width, image.height, {}},
                                nb::make_tuple(times.prepare_ms, times.network_ms, times.decode_ms)));
  }
  return found;
}

std::pair<int, int> smallest_input(const SharedModel& model, int height, int width) {
  const ModelInfo& info = model.info();
  if (info.size_step == 0 || info.fit == Fit::stretch) return {info.input.h, info.input.w};
  const Shape input = onnx::tightest_input(info.input, info.size_step, width, height);
  return {input.h, input.w};
}

std::vector<FileName> side_files(const SharedModel& model) {
  std::vector<FileName> files;
  for (const std::string& path : model.info().side_files) files.push_back({path});
  return files;
}

}  // namespace

void bind_model(nb::module_& module) {
  using namespace nb::literals;
  using Self = const SharedModel&;
  nb::enum_<Task>(module, "Task")
      .value("detect", Task::detect)
      .value("segment", Task::segment)
      .value("pose", Task::pose)
      .value("obb", Task::obb);
  nb::enum_<Fit>(module, "Fit")
      .value("stretch", Fit::stretch)
      .value("centre", Fit::centre)
      .value("center", Fit::centre)
      .value("top_left", Fit::top_left);
  nb::enum_<KernelChoice> kernels(module, "Kernels");
  for (const auto& [name, meaning] : io::kKernelNames) kernels.value(name, meaning);
  nb::class_<SharedModel>(module, "Model")
      .def("__init__", load, "cfg"_a, "weights"_a, "names"_a, "device"_a, "half"_a.none(), "width"_a, "height"_a,
           "letterbox"_a, "threads"_a, "task"_a.none(), "fit"_a.none(), "bgr"_a.none(), "pixel_range"_a.none(),
           "kernels"_a.none())
      .def("detect", detect, "arrays"_a.noconvert(), "queued"_a, "batch"_a, "threshold"_a, "nms"_a, "agnostic_nms"_a,
           "classes"_a, "max_boxes"_a.none(), "tiles"_a.none(), "class_thresholds"_a, "ignore_zones"_a)
      .def("capacity", &SharedModel::capacity)
      .def("smallest_input", smallest_input)
      .def("export", export_model)
      .def("count_parameters", count_parameters)
      .def_prop_ro("layers", [](Self self) { return self.info().layers; })
      .def_prop_ro("flop", [](Self self) { return self.info().flop; })
      .def_prop_ro("side_files", side_files)
      .def_prop_ro("task", [](Self self) { return self.info().task; })
      .def_prop_ro("keypoints", [](Self self) { return std::pair(self.info().keypoints, self.info().keypoint_scores); })
      .def_prop_ro("dynamic", [](Self self) { return self.info().size_step > 0; })
      .def_prop_ro("threshold", [](Self self) { return self.info().threshold; })
      .def_prop_ro("nms", [](Self self) { return self.info().nms; })
      .def_prop_ro("max_boxes", [](Self self) { return self.info().max_boxes; })
      .def_prop_ro("names", [](Self self) { return self.info().names; })
      .def_prop_ro("device", [](Self self) { return self.info().device.id; })
      .def_prop_ro("half", [](Self self) { return self.info().precision != Precision::fp32; })
      .def_prop_ro("shape", [](Self self) {
        const Shape input = self.info().input;
        return nb::make_tuple(input.c, input.h, input.w);
      });
}

}  // namespace detector::python
