// Scoring a model on a data set.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "callbacks.h"
#include "file_name.h"
#include "io/accuracy_report.h"
#include "io/validation.h"
#include "shared_model.h"

namespace detector::python {
namespace {

/// A data set that has been read for a model, whose classes Python calls by `names`.
class Validator {
 public:
  Validator(const SharedModel& model, std::vector<std::string> names, const FileName& data, const std::string& split)
      : files_(model.files()), options_(model.options()), info_(model.info()) {
    const WithoutGil released;
    const io::Callbacks callbacks = python_callbacks();
    info_.names = std::move(names);
    dataset_ = io::open_dataset({data.path(), {}, split}, callbacks);
    io::match_classes_by_name(info_, dataset_, callbacks.log);
    truths_ = io::read_truths(dataset_, static_cast<int>(scored_names().size()), true, callbacks,
                              {info_.task, info_.keypoints});
  }

  const std::vector<std::string>& scored_names() const { return io::scored_names(info_, dataset_); }

  /// Whether the data set has one of the model's classes under another number.
  bool renumbers() const {
    for (std::size_t id = 0; dataset_.match && id < dataset_.match->of_model.size(); ++id) {
      const int scored = dataset_.match->of_model[id];
      if (scored != io::ClassMatch::kNone && scored != static_cast<int>(id)) return true;
    }
    return false;
  }

  io::ValidationResult run(float least_score, float nms, int max_boxes, bool agnostic_nms,
                           const std::vector<int>& classes, const FileName& folder, const nb::callable& progress) {
    const WithoutGil released;
    io::Callbacks callbacks = python_callbacks();
    callbacks.progress = [&](const io::Progress& state) {
      const nb::gil_scoped_acquire held;
      progress(state.done, state.total);
    };
    if (!classes.empty()) io::keep_truths_of(classes, truths_);
    const DetectOptions detect = {least_score, nms, std::nullopt, agnostic_nms, {}, max_boxes};
    io::ValidationResult result =
        io::validate(io::load_for_validation(files_, options_), dataset_, truths_, detect, callbacks);
    result.accuracy.model = files_.weights.empty() ? files_.cfg : files_.weights;
    if (!folder.text.empty())
      io::write_accuracy_files(result.accuracy, scored_names(), folder.path(), guard(), callbacks);
    return result;
  }

 private:
  io::OutputGuard guard() const {
    io::OutputGuard guard;
    io::protect_model_files(files_, guard);
    io::protect_dataset(dataset_, guard);
    return guard;
  }

  ModelFiles files_;
  ModelOptions options_;
  ModelInfo info_;
  io::Dataset dataset_;
  std::vector<std::vector<Truth>> truths_;
};

std::array<double, 3> milliseconds(const io::ValidationResult& result) {
  const auto pictures = static_cast<double>(result.pictures);
  return {result.times.prepare_ms / pictures, result.times.network_ms / pictures, result.times.decode_ms / pictures};
}

}  // namespace

void bind_accuracy(nb::module_& module) {
  using Scores = io::ValidationResult;
  nb::class_<ClassValidation>(module, "ClassScores")
      .def_ro("class_id", &ClassValidation::class_id)
      .def_ro("truths", &ClassValidation::truths)
      .def_ro("pictures", &ClassValidation::pictures)
      .def_ro("average_precisions", &ClassValidation::average_precisions)
      .def_ro("precision", &ClassValidation::precision)
      .def_ro("recall", &ClassValidation::recall)
      .def_ro("f1", &ClassValidation::f1)
      .def_ro("precisions", &ClassValidation::precisions)
      .def_ro("recalls", &ClassValidation::recalls)
      .def_ro("f1s", &ClassValidation::f1s)
      .def_ro("precisions_by_recall", &ClassValidation::precisions_by_recall);
  nb::class_<Scores>(module, "Scores")
      .def_prop_ro("classes", [](const Scores& self) { return self.validation.classes; })
      .def_prop_ro("best_score", [](const Scores& self) { return self.validation.best_score; })
      .def_prop_ro("confusion", [](const Scores& self) { return self.accuracy.confusion; })
      .def_ro("pictures", &Scores::pictures)
      .def_prop_ro("milliseconds", milliseconds);
  nb::class_<Validator>(module, "Validator")
      .def(nb::init<const SharedModel&, std::vector<std::string>, const FileName&, const std::string&>())
      .def_prop_ro("names", &Validator::scored_names)
      .def_prop_ro("renumbers", &Validator::renumbers)
      .def("run", &Validator::run);
}

}  // namespace detector::python
