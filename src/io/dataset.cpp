#include "io/dataset.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "darknet/names.h"
#include "darknet/paths.h"
#include "io/datasets/label_path.h"
#include "io/folders.h"
#include "io/inputs.h"
#include "io/picture_pipeline.h"
#include "vision/box_tree.h"

namespace detector::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kVocPictures = "JPEGImages";

template <class Predicate>
std::vector<std::string> files_in(const std::string& folder, const Predicate& wanted) {
  std::vector<std::string> paths;
  const auto keep = [&](const std::string& path) {
    if (wanted(path)) paths.push_back(path);
  };
  try {
    for_each_file_in(folder, keep, {});
  } catch (const Error&) {  // A folder that cannot be listed offers nothing.
    return {};
  }
  return paths;
}

std::string pictures_of(const std::string& input) {
  const std::string inner = fs::path(input) / kVocPictures;
  const auto is_picture = [](const std::string& path) { return file_kind(path) == FileKind::picture; };
  return is_folder(inner) && files_in(input, is_picture).empty() ? inner : input;
}

// Labelling tools leave the names among the pictures. In VOC's layout they lie with the split, or with all splits.
std::string names_file_near(const std::string& picture) {
  const auto is_names = [](const std::string& path) {
    return extension_of(path) == ".names" || fs::path(path).filename() == "classes.txt";
  };
  fs::path folder = fs::absolute(picture).lexically_normal().parent_path();
  for (int left = folder.filename() == kVocPictures ? 3 : 1; left > 0; --left, folder = folder.parent_path()) {
    const std::vector<std::string> found = files_in(folder, is_names);
    if (!found.empty()) return found.size() == 1 ? found.front() : "";
  }
  return "";
}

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

// Returns whether the label file exists.
bool append_truths(const std::string& picture, int classes, const darknet::LabelForm& form, bool difficult,
                   const LogSink& log, std::vector<Truth>& truths) {
  const auto labels = darknet::read_labels(label_file(picture), classes, log, form);
  if (!labels) return false;
  for (const darknet::Label& label : *labels) truths.push_back({label.class_id, label.box, difficult});
  return true;
}

// Labels end at the picture's edge, which the box around a rotated one may cross.
void clip_boxes(std::vector<Detection>& detections) {
  const auto clipped = [](float fraction) { return std::clamp(fraction, 0.F, 1.F); };
  for (Detection& detection : detections) {
    const auto [left, top, right, bottom] = edges_of(detection.box);
    detection.box = box_of({clipped(left), clipped(top), clipped(right), clipped(bottom)});
  }
}

void note_what_is_scored(Task task, const LogSink& log) {
  if (task == Task::segment) inform(log, "Only the model's boxes are used, not its masks");
  if (task == Task::pose) inform(log, "Only the model's boxes are used, not its keypoints");
  if (task != Task::obb) return;
  warn(log, {}, "each rotated box is replaced by the upright box around it",
       "the results cannot be compared with those for rotated boxes, such as DOTA's");
}

}  // namespace

std::optional<darknet::DataFile> data_file(const std::string& path, const LogSink& log) {
  if (extension_of(path) != ".data") return std::nullopt;
  return darknet::read_data_file(path, log);
}

Dataset open_dataset(const std::string& data, const std::vector<std::string>& inputs, Split split,
                     const Callbacks& callbacks) {
  Dataset dataset;
  // Pictures for validation come with a model, whose loading gives the file's warnings.
  if (const auto file = data_file(data, split == Split::train ? callbacks.log : LogSink())) dataset.data = *file;
  if (!inputs.empty()) {
    const auto keep = [&](const std::string& path) { dataset.pictures.push_back(path); };
    std::vector<std::string> sources(inputs.size());
    std::transform(inputs.begin(), inputs.end(), sources.begin(), pictures_of);
    dataset.failed = !for_each_input(sources, keep, listing_options(callbacks));
    dataset.source = inputs.front();
    dataset.data.difficult.clear();  // It is parallel to the list that these replace.
  } else {
    const char* key = split == Split::train ? "train" : "valid";
    dataset.source = split == Split::train ? dataset.data.train : dataset.data.valid;
    if (dataset.source.empty()) {
      throw Error({data}, concat("there is no `", key, "` key"),
                  concat("add a line such as ", key, "=data/", key, ".txt to a .data file, or name the pictures"));
    }
    dataset.pictures = darknet::read_image_list(dataset.source);
  }
  if (dataset.pictures.empty()) {
    throw Error({dataset.source}, "there are no pictures to work on", "give a list with one path on each line");
  }
  return dataset;
}

void match_classes_by_name(const ModelInfo& model, const std::string& data, Dataset& dataset, const LogSink& log) {
  std::string names = dataset.data.path.empty() ? data : dataset.data.names;
  if (data.empty()) names = names_file_near(dataset.pictures.front());
  if (names.empty()) {
    return inform(log, "The data set's classes are taken to be the model's; if they differ, give its .names file");
  }
  dataset.match = match_classes(model.names, darknet::read_names(names, log), names, log);
}

const std::vector<std::string>& scored_names(const ModelInfo& model, const Dataset& dataset) {
  return dataset.match ? dataset.match->names : model.names;
}

std::vector<std::vector<Truth>> read_truths(const Dataset& dataset, int classes, bool with_difficult,
                                            const Callbacks& callbacks, const darknet::LabelForm& form) {
  const LogSink& log = callbacks.log;
  const std::vector<std::string> difficult = with_difficult ? difficult_pictures(dataset) : std::vector<std::string>();
  std::vector<std::vector<Truth>> truths(dataset.pictures.size());
  std::vector<std::size_t> unlabelled;
  bool any_object = false;
  callbacks.progress({"Labels", 0, truths.size()});
  for (std::size_t i = 0; i < truths.size(); ++i) {
    if (!append_truths(dataset.pictures[i], classes, form, false, log, truths[i])) unlabelled.push_back(i);
    any_object = any_object || !truths[i].empty();
    if (!difficult.empty()) append_truths(difficult[i], classes, form, true, log, truths[i]);
    callbacks.progress({"Labels", i + 1, truths.size()});
  }

  const Location first = {label_file(dataset.pictures[unlabelled.empty() ? 0 : unlabelled.front()])};
  const char* remedy = "keep each label file beside its picture, or in labels/ beside JPEGImages/ or images/";
  if (!any_object) {
    throw Error(first,
                concat(unlabelled.empty() ? "this label file gives no box" : "this label file is missing",
                       ", and none of the ", truths.size(), " pictures has a labelled box"),
                unlabelled.empty() ? "write `class x y width height` for each object" : remedy);
  }
  if (!unlabelled.empty()) {
    warn(log, first,
         concat("this label file is missing; ", unlabelled.size(), " of ", truths.size(),
                " pictures have none and count as having no objects"),
         remedy);
  }
  return truths;
}

void protect_model_files(const ModelFiles& files, OutputGuard& guard) {
  for (const std::string& path : {files.cfg, files.weights, files.names}) guard.protect(path);
  if (const auto data = data_file(files.names, {})) {
    for (const std::string& path : {data->names, data->train, data->valid, data->difficult}) guard.protect(path);
  }
}

void protect_dataset(const Dataset& dataset, OutputGuard& guard) {
  if (dataset.match) guard.protect(dataset.match->file);
  for (const std::string& picture : dataset.pictures) {
    guard.protect(picture);
    guard.protect(label_file(picture));
  }
}

void detect_all(const Model& model, const DetectOptions& options, const std::optional<TileOptions>& tiling,
                Dataset& dataset, const Callbacks& callbacks, const std::function<void(const PictureResult&)>& use) {
  note_what_is_scored(model.info().task, callbacks.log);
  const std::size_t total = dataset.pictures.size();
  Workload workload;
  workload.workers = 1;  // The model has been loaded with all threads.
  workload.tiled = tiling.has_value();
  workload.pictures = total;
  DetectOptions boxes_only = options;
  boxes_only.masks = false;
  PicturePipeline pipeline(model, pipeline_options(model.info(), boxes_only, tiling, workload));
  std::size_t unread = 0;
  callbacks.progress({"Pictures", 0, total});
  for (std::size_t index = 0, added = 0; index < total; callbacks.progress({"Pictures", ++index, total})) {
    for (; added < total && !pipeline.full(); ++added) pipeline.add(dataset.pictures[added]);
    callbacks.poll();
    Picture picture = pipeline.take();
    if (!picture.failure) {
      if (model.info().task == Task::obb) clip_boxes(picture.detections);
      if (dataset.match) translate_classes(*dataset.match, picture.detections);
      use({index, picture.image.width, picture.image.height, std::move(picture.detections)});
      pipeline.recycle(std::move(picture.image));
      continue;
    }
    if (picture.decoded) throw Error(*picture.failure);  // A score must not hide a fault of the model.
    callbacks.failed(*picture.failure);
    ++unread;
  }

  if (unread == 0) return;
  const std::string count = concat(unread, " of ", dataset.pictures.size(), " pictures could not be read");
  if (unread == dataset.pictures.size()) throw Error({dataset.source}, count, "check the paths");
  warn(callbacks.log, {dataset.source}, count + " and are left out of the results", "");
  dataset.failed = true;
}

}  // namespace detector::io
