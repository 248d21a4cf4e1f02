#include "io/dataset.h"

#include <optional>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "darknet/labels.h"
#include "darknet/paths.h"
#include "io/inputs.h"
#include "io/picture_pipeline.h"

namespace detector::io {
namespace {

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
bool append_truths(const std::string& picture, int classes, bool difficult, const LogSink& log,
                   std::vector<Truth>& truths) {
  const auto labels = darknet::read_labels(truth_file(picture), classes, log);
  if (!labels) return false;
  for (const darknet::Label& label : *labels) truths.push_back({label.class_id, label.box, difficult});
  return true;
}

}  // namespace

std::string truth_file(const std::string& picture) {
  std::string darknets = darknet::label_path(picture);
  // Darknet knows JPEGImages only after a slash, which a path that starts with it lacks.
  const std::string anchored = darknet::label_path("./" + picture).substr(2);
  return anchored != darknets && !darknet::path_exists(darknets) && darknet::path_exists(anchored) ? anchored
                                                                                                   : darknets;
}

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
    dataset.failed = !for_each_input(inputs, keep, listing_options(callbacks));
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

std::vector<std::vector<Truth>> read_truths(const Dataset& dataset, int classes, bool with_difficult,
                                            const Callbacks& callbacks) {
  const LogSink& log = callbacks.log;
  const std::vector<std::string> difficult = with_difficult ? difficult_pictures(dataset) : std::vector<std::string>();
  std::vector<std::vector<Truth>> truths(dataset.pictures.size());
  std::vector<std::size_t> unlabelled;
  bool any_object = false;
  callbacks.progress({"Labels", 0, truths.size()});
  for (std::size_t i = 0; i < truths.size(); ++i) {
    if (!append_truths(dataset.pictures[i], classes, false, log, truths[i])) unlabelled.push_back(i);
    any_object = any_object || !truths[i].empty();
    if (!difficult.empty()) append_truths(difficult[i], classes, true, log, truths[i]);
    callbacks.progress({"Labels", i + 1, truths.size()});
  }

  const Location first = {truth_file(dataset.pictures[unlabelled.empty() ? 0 : unlabelled.front()])};
  const char* remedy = "keep each label file beside its picture, or in labels/ beside JPEGImages/";
  if (!any_object) {
    throw Error(first,
                concat(unlabelled.empty() ? "this label file is empty" : "this label file is missing",
                       ", and none of the ", truths.size(), " pictures has a labelled object"),
                remedy);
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
  for (const std::string& picture : dataset.pictures) {
    guard.protect(picture);
    guard.protect(truth_file(picture));
  }
}

void detect_all(const Model& model, const DetectOptions& options, const std::optional<TileOptions>& tiling,
                Dataset& dataset, const Callbacks& callbacks, const std::function<void(const PictureResult&)>& use) {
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
