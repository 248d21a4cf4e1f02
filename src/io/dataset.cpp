#include "io/dataset.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "darknet/names.h"
#include "darknet/paths.h"
#include "io/datasets/coco.h"
#include "io/datasets/data_yaml.h"
#include "io/datasets/folder.h"
#include "io/datasets/label_path.h"
#include "io/datasets/named_labels.h"
#include "io/datasets/tree.h"
#include "io/datasets/voc.h"
#include "io/folders.h"
#include "io/inputs.h"

namespace detector::io {
namespace {

namespace fs = std::filesystem;

bool is_coco_name(const std::string& path) { return extension_of(path) == ".json"; }

// A folder without pictures stands for its folder of that name.
std::string pictures_of(const std::string& input, const char* name) {
  const std::string inner = fs::path(input) / name;
  return is_folder(inner) && pictures_among(files_in(input)).empty() ? inner : input;
}

/// Finds the splits of whatever the user named, and opens them.
class Opener {
 public:
  Opener(DatasetChoice choice, const Callbacks& callbacks) : choice_(std::move(choice)), callbacks_(callbacks) {
    if (is_folder(choice_.data)) choice_.inputs.insert(choice_.inputs.begin(), std::exchange(choice_.data, ""));
    // The pictures for a model come after it has been loaded, which gives the file's warnings.
    const bool has_model = choice_.purpose == Purpose::score || choice_.purpose == Purpose::submit;
    if (const auto file = data_file(choice_.data, has_model ? LogSink() : callbacks.log)) start_.data = *file;
    start_.classes = choice_.classes;
    if (start_.classes.file.empty() && !is_dataset_file(choice_.data)) {
      start_.classes.file = start_.data.path.empty() ? choice_.data : start_.data.names;
      start_.classes.of_model = choice_.names_the_model;
    }
    splits_ = find_splits();
  }

  const Splits& splits() const { return splits_; }

  const Split& chosen() const {
    if (!choice_.split.empty()) return splits_.called(choice_.split);
    if (start_.data.path.empty() || splits_.named || !choice_.inputs.empty()) return splits_.usual(choice_.purpose);
    if (const Split* split = splits_.for_purpose(choice_.purpose)) return *split;
    const char* key = learns(choice_.purpose) ? "train" : "valid";
    throw Error({choice_.data}, concat("there is no `", key, "` key"),
                concat("add a line such as ", key, "=data/", key, ".txt to a .data file, or name the pictures"));
  }

  Dataset open(const Split& split, const ClassNames& classes) const {
    Dataset dataset = start_;
    if (!classes.file.empty()) dataset.classes = classes;
    if (!choice_.inputs.empty() || role_of(split.name) != Role::valid)
      dataset.data.difficult.clear();  // It is parallel to `valid`.
    split.read(dataset);
    if (dataset.pictures.empty()) {
      throw Error({dataset.source}, "there are no pictures to work on", "give a list with one path on each line");
    }
    if (!dataset.truths.empty()) check_units(dataset, callbacks_.log);
    if (!dataset.image_ids.empty() && dataset.data.path.empty()) dataset.data.eval = "coco";
    return dataset;
  }

  // For a split that the user did not name, in a data set that is not Darknet's.
  void announce(const Split& split, const Dataset& dataset) const {
    if (!choice_.split.empty() || splits_.named || (!start_.data.path.empty() && choice_.inputs.empty())) return;
    inform(callbacks_.log, concat("Using ", split.name.empty() ? "all" : "the split " + split.name, " of ",
                                  splits_.source, ": ", dataset.pictures.size(), " pictures"));
  }

 private:
  Splits find_splits() {
    const std::vector<std::string>& inputs = choice_.inputs;
    for (const std::string& input : inputs) {
      if (extension_of(input) != ".xml") continue;
      throw Error({input}, "VOC's labels are read by the folder",
                  "name the folder that holds the pictures and their labels");
    }
    if (is_coco_name(choice_.data)) return coco_splits(choice_.data, choice_);
    if (inputs.empty())
      return with_any_labels(is_yaml_name(choice_.data) ? yaml_splits(choice_.data, callbacks_) : listed_splits());
    if (is_yaml_name(choice_.data)) describe_from_yaml(choice_.data, start_);
    if (inputs.size() > 1 || !is_whole_dataset(inputs.front())) {
      return with_any_labels({inputs.front(), {}, Split{"", [this](Dataset& into) { list_inputs(into); }}, {}});
    }
    std::optional<Splits> described = is_yaml_name(choice_.data) ? std::nullopt : splits_of_yaml_in(inputs.front());
    if (!described) return folder_splits(inputs.front(), choice_, callbacks_);
    if (start_.classes.of_model) start_.classes = {};
    return with_any_labels(std::move(*described));
  }

  // Nobody named the file, so if it is of no use the folder is searched instead. That search reports its fault.
  std::optional<Splits> splits_of_yaml_in(const std::string& folder) const {
    const std::string file = data_yaml_among(files_in(folder));
    try {
      Splits splits = file.empty() ? Splits() : yaml_splits(file, callbacks_);
      if (std::any_of(splits.all.begin(), splits.all.end(), [](const Split& one) { return one.present; }))
        return splits;
    } catch (const Error&) {
    }
    return std::nullopt;
  }

  // As opposed to a plain folder of pictures, whose own folders play no part.
  bool is_whole_dataset(const std::string& input) const {
    if (!darknet::path_exists(input) && !is_pattern(input) && file_kind(input) == FileKind::other) {
      throw Error({input}, "there is no such file or folder", "check the path");
    }
    if (!is_folder(input)) return is_image_set(input);
    if (choice_.purpose == Purpose::train || !choice_.split.empty()) return true;
    const std::vector<std::string> pictures = pictures_among(files_in(pictures_of(input, "JPEGImages")));
    return pictures.empty() || (choice_.purpose != Purpose::submit && label_kind(pictures, {}) != LabelKind::text);
  }

  void list_inputs(Dataset& dataset) const {
    std::vector<std::string> sources;
    for (const std::string& input : choice_.inputs)
      sources.push_back(pictures_of(pictures_of(input, "JPEGImages"), "images"));
    const auto keep = [&](const std::string& path) { dataset.pictures.push_back(path); };
    dataset.failed = !for_each_input(sources, keep, listing_options(callbacks_));
    dataset.source = choice_.inputs.front();
    if (dataset.pictures.empty()) return;
    guess_classes(dataset, callbacks_.log);
    if (choice_.inputs.size() > 1) return;
    if (is_folder(dataset.source + "/ImageSets/Main") || !data_yaml_among(files_in(dataset.source)).empty()) {
      inform(callbacks_.log, concat("Using all ", dataset.pictures.size(), " pictures of ", dataset.source,
                                    "; -split chooses one of its splits"));
    }
  }

  Splits listed_splits() const {
    const darknet::DataFile& data = start_.data;
    if (data.path.empty()) {
      throw Error({choice_.data}, "no pictures are named", "give a .data, data.yaml or COCO .json file, or a folder");
    }
    Splits splits = {data.path, {}, {}, {}};
    for (const auto& [name, path] : {std::pair{"train", data.train}, {"valid", data.valid}, {"test", data.test}}) {
      const auto read = [list = path](Dataset& into) {
        into.source = list;
        into.pictures = darknet::read_image_list(list);
      };
      if (!path.empty()) splits.all.push_back({name, read});
    }
    return splits;
  }

  // Pictures that were listed, rather than found in a folder, may have VOC's labels too.
  Splits with_any_labels(Splits splits) const {
    const auto extend = [this](Split& split) {
      split.read = [this, list = split.read](Dataset& into) {
        list(into);
        const LogSink log =
            into.data.path.empty() ? callbacks_.log : LogSink();  // Darknet's converters keep the originals.
        if (choice_.purpose == Purpose::submit || label_kind(into.pictures, log) != LabelKind::voc) return;
        read_voc_labels(into, {}, callbacks_);
      };
    };
    std::for_each(splits.all.begin(), splits.all.end(), extend);
    if (splits.named) extend(*splits.named);
    return splits;
  }

  DatasetChoice choice_;
  const Callbacks& callbacks_;
  Dataset start_;  // What all splits share.
  Splits splits_;
};

}  // namespace

std::optional<darknet::DataFile> data_file(const std::string& path, const LogSink& log) {
  if (extension_of(path) != ".data") return std::nullopt;
  return darknet::read_data_file(path, log);
}

bool is_dataset_file(const std::string& path) { return is_yaml_name(path) || is_coco_name(path); }

Dataset open_dataset(const DatasetChoice& choice, const Callbacks& callbacks) {
  const Opener opener(choice, callbacks);
  const Split& split = opener.chosen();
  Dataset dataset = opener.open(split, {});
  opener.announce(split, dataset);
  return dataset;
}

TrainingSets open_training_sets(DatasetChoice choice, const Callbacks& callbacks) {
  choice.purpose = Purpose::train;
  const Opener opener(choice, callbacks);
  const Split& train = opener.chosen();
  TrainingSets sets = {opener.open(train, {}), {}};
  class_names(sets.train.classes, callbacks.log);
  const Splits& splits = opener.splits();
  const bool named = !choice.valid_split.empty();
  const Split* valid = named ? &splits.called(choice.valid_split) : splits.with_role(Role::valid);
  if (valid == nullptr) return sets;
  if (!named && !valid->present) {  // As in Roboflow's exports of one split.
    warn(callbacks.log, {splits.source}, concat("the pictures of ", valid->name, " are missing, so some are held out"),
         "correct the path");
    return sets;
  }
  sets.valid = opener.open(*valid, sets.train.classes);
  sets.valid->form = sets.train.form;
  // Sample data sets give one folder for both. A .data file that does so has always been obeyed.
  if (!named && sets.train.data.path.empty() && sets.valid->pictures == sets.train.pictures) sets.valid.reset();
  return sets;
}

const std::vector<std::string>& class_names(ClassNames& classes, const LogSink& log) {
  if (classes.names.empty() && !classes.file.empty()) classes.names = darknet::read_names(classes.file, log);
  return classes.names;
}

void match_classes_by_name(const ModelInfo& model, Dataset& dataset, const LogSink& log) {
  ClassNames& classes = dataset.classes;
  if (classes.of_model) return;
  // Without names of the model's, a file that only lay nearby has nothing to tell.
  if (classes.file.empty() || (classes.guessed && are_only_numbered(model.names))) {
    return inform(log, "The data set's classes are taken to be the model's; if they differ, give its .names file");
  }
  dataset.match = match_classes(model.names, class_names(classes, log), classes.file, log);
}

const std::vector<std::string>& scored_names(const ModelInfo& model, const Dataset& dataset) {
  return dataset.match ? dataset.match->names : model.names;
}

void protect_model_files(const ModelFiles& files, OutputGuard& guard) {
  for (const std::string& path : {files.cfg, files.weights, files.names}) guard.protect(path);
  if (const auto data = data_file(files.names, {})) {
    for (const std::string& path : {data->names, data->train, data->valid, data->test, data->difficult})
      guard.protect(path);
  }
}

void protect_dataset(const Dataset& dataset, OutputGuard& guard) {
  guard.protect(dataset.classes.file);
  for (const std::string& file : dataset.files) guard.protect(file);
  for (const std::string& picture : dataset.pictures) {
    guard.protect(picture);
    for (const std::string& file : label_files(picture)) guard.protect(file);
  }
}

}  // namespace detector::io
