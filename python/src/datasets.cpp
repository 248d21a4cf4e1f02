// For the trainer: reading a data set, and scoring the weights that it has written.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.h"
#include "bindings.h"
#include "callbacks.h"
#include "darknet/paths.h"
#include "file_name.h"
#include "io/accuracy.h"
#include "io/datasets/label_path.h"

namespace detector::python {
namespace {

/// For each object: its class, centre and size.
constexpr std::size_t kColumns = 5;
using Rows = nb::ndarray<const float, nb::shape<-1, kColumns>, nb::c_contig, nb::device::cpu>;

// `log` takes a line, and whether it is a warning.
io::Callbacks callbacks_for(const nb::callable& log) {
  return python_callbacks([&log](Severity severity, const std::string& line) {
    const nb::gil_scoped_acquire held;
    log(to_text(line), severity == Severity::warning);
  });
}

std::pair<io::Dataset, std::optional<io::Dataset>> open_splits(const FileName& data, const FileName& pictures,
                                                               const FileName& names, const FileName& split,
                                                               const FileName& valid_split, const nb::callable& log) {
  const WithoutGil released;
  io::DatasetChoice choice = {data.path(), {}, split.text, io::Purpose::train, {names.path()}, false, valid_split.text};
  if (!pictures.text.empty()) choice.inputs = {pictures.path()};
  io::Callbacks callbacks = callbacks_for(log);
  callbacks.failed = [](const Error& error) { throw error; };  // Hours of training must not go to part of a data set.
  io::TrainingSets sets = io::open_training_sets(choice, callbacks);
  return {std::move(sets.train), std::move(sets.valid)};
}

auto to_rows(const std::vector<Truth>& truths, bool difficult) {
  std::vector<float> values;
  for (const Truth& truth : truths) {
    const auto [x, y, w, h] = truth.box;
    if (truth.difficult == difficult) values.insert(values.end(), {static_cast<float>(truth.class_id), x, y, w, h});
  }
  const std::size_t rows = values.size() / kColumns;
  return to_array(std::move(values), {rows, kColumns});
}

void append_truths(const Rows& rows, bool difficult, std::vector<Truth>& truths) {
  for (std::size_t at = 0; at < rows.shape(0); ++at) {
    truths.push_back({static_cast<int>(rows(at, 0)), {rows(at, 1), rows(at, 2), rows(at, 3), rows(at, 4)}, difficult});
  }
}

// Whether the labels are anything but boxes in a .txt file, which is all that a .data file can stand for.
bool needs_converting(const io::Dataset& dataset, const std::string& file) {
  const darknet::LabelForm form = dataset.form.value_or(darknet::LabelForm());
  if (!dataset.truths.empty() || form.task == Task::pose) return true;
  const auto labels = darknet::read_labels(file, 0, {}, form);
  return labels && std::any_of(labels->begin(), labels->end(), [](const auto& label) { return label.from_polygon; });
}

nb::list read_objects(const io::Dataset& dataset, int classes, const nb::callable& log) {
  const io::Callbacks callbacks = callbacks_for(log);
  std::vector<std::vector<Truth>> truths;
  {
    const WithoutGil released;
    truths = io::read_truths(dataset, classes, true, callbacks, {Task::detect, 0, true});
  }
  nb::list pictures;
  for (std::size_t at = 0; at < truths.size(); ++at) {
    callbacks.poll();
    const std::vector<std::string> files = io::label_files(dataset.pictures[at]);
    const std::string file = files.empty() || !dataset.truths.empty() ? "" : files.front();
    pictures.append(nb::make_tuple(FileName{file}, to_rows(truths[at], false), to_rows(truths[at], true),
                                   needs_converting(dataset, file)));
  }
  return pictures;
}

std::vector<double> average_precisions(const FileName& cfg, const FileName& weights, const std::string& device,
                                       int threads, int max_boxes, const std::vector<FileName>& pictures,
                                       const std::vector<std::pair<Rows, Rows>>& objects, const nb::callable& log) {
  io::Dataset dataset;
  std::vector<std::vector<Truth>> truths(pictures.size());
  for (std::size_t at = 0; at < pictures.size(); ++at) {
    dataset.pictures.push_back(pictures[at].path());
    append_truths(objects.at(at).first, false, truths[at]);
    append_truths(objects.at(at).second, true, truths[at]);
  }
  const WithoutGil released;
  ModelOptions options;
  options.device = device;
  options.threads = threads;
  // Left to choose, a GPU would try FP16 on every new set of weights, and keep each verdict in the disk cache.
  options.precision = Precision::fp32;
  io::AccuracyOptions how;
  how.detect.max_boxes = max_boxes;
  const Model model({cfg.path(), weights.path(), ""}, options);
  std::vector<double> precisions;
  for (const ClassCurve& curve : io::measure_accuracy(model, dataset, truths, how, callbacks_for(log)).curves)
    precisions.push_back(curve.average_precision);
  return precisions;
}

std::vector<FileName> pictures_of(const io::Dataset& dataset) {
  std::vector<FileName> files;
  files.reserve(dataset.pictures.size());
  for (const std::string& path : dataset.pictures) files.push_back({path});
  return files;
}

std::vector<std::pair<int, int>> stated_sizes(const io::Dataset& dataset) {
  std::vector<std::pair<int, int>> sizes(dataset.pictures.size());
  for (std::size_t at = 0; at < dataset.sizes.size(); ++at)
    sizes[at] = {dataset.sizes[at].width, dataset.sizes[at].height};
  return sizes;
}

nb::list names_of(const io::Dataset& dataset) {
  nb::list names;
  for (const std::string& name : dataset.classes.names) names.append(to_text(name));
  return names;
}

}  // namespace

void bind_datasets(nb::module_& module) {
  using Self = const io::Dataset&;
  nb::class_<io::Dataset>(module, "Split")
      .def_prop_ro("source", [](Self self) { return FileName{self.source}; })
      .def_prop_ro("pictures", pictures_of)
      .def_prop_ro("stated_sizes", stated_sizes)
      .def_prop_ro("names", names_of)
      .def_prop_ro("names_file", [](Self self) { return FileName{self.classes.file}; })
      .def_prop_ro("declared_classes", [](Self self) { return self.data.classes; })
      .def_prop_ro("difficult_list", [](Self self) { return FileName{self.data.difficult}; })
      .def("read_objects", read_objects);
  module.def("open_splits", open_splits);
  module.def("average_precisions", average_precisions);
  module.def("darknet_label_path", [](const FileName& picture) { return FileName{darknet::label_path(picture.text)}; });
}

}  // namespace detector::python
