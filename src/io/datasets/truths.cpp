// The true boxes of a data set's pictures.
#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "darknet/paths.h"
#include "io/dataset.h"
#include "io/datasets/label_path.h"

namespace detector::io {
namespace {

using Truths = std::vector<std::vector<Truth>>;

constexpr const char* kPlaceRemedy =
    "keep each label file beside its picture, or in labels/ beside JPEGImages/ or images/";

std::vector<std::string> difficult_pictures(const Dataset& dataset) {
  const std::string& list = dataset.data.difficult;
  if (list.empty()) return {};
  std::vector<std::string> paths = darknet::read_image_list(list);
  if (paths.size() != dataset.pictures.size()) {
    throw Error({list},
                concat("the list has ", paths.size(), " paths, but ", dataset.source, " has ", dataset.pictures.size()),
                "keep the two lists parallel, line by line");
  }
  return paths;
}

Truths given_truths(const Dataset& dataset, bool with_difficult) {
  Truths truths = dataset.truths;
  const auto is_difficult = [](const Truth& truth) { return truth.difficult; };
  const auto has_object = [&](const std::vector<Truth>& own) {
    return !std::all_of(own.begin(), own.end(), is_difficult);
  };
  if (std::none_of(truths.begin(), truths.end(), has_object)) {
    throw Error({dataset.source}, concat("none of the ", truths.size(), " pictures has a labelled box that counts"),
                "choose a split that has labels; crowds and difficult objects do not count");
  }
  if (with_difficult) return truths;
  for (std::vector<Truth>& own : truths) own.erase(std::remove_if(own.begin(), own.end(), is_difficult), own.end());
  return truths;
}

class TextLabels {
 public:
  TextLabels(int classes, const darknet::LabelForm& form, const LogSink& log)
      : classes_(classes), form_(form), log_(log) {}

  // Returns whether the picture has a label file.
  bool append(const std::string& picture, bool difficult, std::vector<Truth>& truths) {
    const std::vector<std::string> files = label_files(picture);
    if (files.empty()) return false;
    const LogSink hold = [&](Severity /*severity*/, const std::string& warning) {
      if (first_faulty_.empty()) first_faulty_ = files.front();
      held_.push_back(warning);
    };
    for (const darknet::Label& label : darknet::read_labels(files.front(), classes_, hold, form_).value_or(Labels())) {
      truths.push_back({label.class_id, label.box, difficult});
      if (label.from_polygon && form_.task == Task::detect && !std::exchange(noted_polygons_, true)) {
        inform(log_, concat("Long lines, as in ", files.front(),
                            ", are taken for polygons; keypoints need a data.yaml with kpt_shape"));
      }
      any_object_ = any_object_ || !difficult;
    }
    if (files.size() > 1 && !std::exchange(warned_of_two_, true)) {
      warn(log_, {files[0]}, concat("this label file hides ", files[1]), "remove whichever of them is wrong");
    }
    // Until some file gives a box, a fault may be that of all files, and is then the one thing to report.
    if (!any_object_) return true;
    for (const std::string& warning : std::exchange(held_, {})) warn(log_, {}, warning, "");
    return true;
  }

  bool any_object() const { return any_object_; }

  void throw_first_fault() const {
    if (!first_faulty_.empty()) darknet::read_labels(first_faulty_, classes_, {}, {form_.task, form_.keypoints, true});
  }

 private:
  using Labels = std::vector<darknet::Label>;

  const int classes_;
  const darknet::LabelForm form_;
  const LogSink& log_;
  std::vector<std::string> held_;
  std::string first_faulty_;
  bool any_object_ = false;
  bool warned_of_two_ = false;
  bool noted_polygons_ = false;
};

// Only a model with keypoints can tell how many a line has, if the data set does not.
darknet::LabelForm form_of(const Dataset& dataset, const darknet::LabelForm& asked) {
  if (!dataset.form || (asked.task == Task::pose && dataset.form->task != Task::pose)) return asked;
  return {dataset.form->task, dataset.form->keypoints, asked.strict};
}

}  // namespace

std::string labels_source(const Dataset& dataset, std::size_t picture) {
  if (dataset.truths.empty()) return label_file(dataset.pictures[picture]);
  return dataset.image_ids.empty() ? voc_label_file(dataset.pictures[picture]) : dataset.source;
}

Truths read_truths(const Dataset& dataset, int classes, bool with_difficult, const Callbacks& callbacks,
                   const darknet::LabelForm& form) {
  if (!dataset.truths.empty()) return given_truths(dataset, with_difficult);
  const std::vector<std::string> difficult = with_difficult ? difficult_pictures(dataset) : std::vector<std::string>();
  TextLabels labels(classes, form_of(dataset, form), callbacks.log);
  Truths truths(dataset.pictures.size());
  std::vector<std::size_t> unlabelled;
  callbacks.progress({"Labels", 0, truths.size()});
  for (std::size_t i = 0; i < truths.size(); ++i) {
    callbacks.poll();
    if (!labels.append(dataset.pictures[i], false, truths[i])) unlabelled.push_back(i);
    if (!difficult.empty()) labels.append(difficult[i], true, truths[i]);
    callbacks.progress({"Labels", i + 1, truths.size()});
  }

  const Location first = {labels_source(dataset, unlabelled.empty() ? 0 : unlabelled.front())};
  if (!labels.any_object()) {
    labels.throw_first_fault();
    throw Error(first,
                concat(unlabelled.empty() ? "this label file gives no box" : "this label file is missing",
                       ", and none of the ", truths.size(), " pictures has a labelled box"),
                unlabelled.empty()
                    ? "write `class x y width height` for each object"
                    : concat(kPlaceRemedy, "; COCO's JSON and VOC's XML are read too, but no other format"));
  }
  if (!unlabelled.empty()) {
    const std::string other = dataset.data.path.empty() ? voc_label_file(dataset.pictures[unlabelled.front()]) : "";
    warn(callbacks.log, first,
         concat("this label file is missing; ", unlabelled.size(), " of ", truths.size(),
                " pictures have none and count as having no objects"),
         other.empty() ? kPlaceRemedy
                       : concat("to have ", other, " read instead, remove the other pictures' .txt files"));
  }
  return truths;
}

}  // namespace detector::io
