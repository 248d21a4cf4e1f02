#include "io/datasets/folder.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "darknet/names.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "io/datasets/coco.h"
#include "io/datasets/data_yaml.h"
#include "io/datasets/label_path.h"
#include "io/datasets/tree.h"
#include "io/datasets/voc.h"
#include "io/inputs.h"

namespace detector::io {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

template <class Predicate>
Paths those(const Paths& paths, const Predicate& wanted) {
  Paths kept;
  std::copy_if(paths.begin(), paths.end(), std::back_inserter(kept), wanted);
  return kept;
}

fs::path whole_path(const fs::path& path) { return (fs::absolute(path) / "").lexically_normal().parent_path(); }

std::string lower_name(const fs::path& path) { return lower_case(path.filename().native()); }

bool is_picture(const std::string& path) { return file_kind(path) == FileKind::picture; }

bool is_names_file(const std::string& path) {
  return extension_of(path) == ".names" || lower_name(path) == "classes.txt";
}

bool is_data_yaml(const std::string& path) {
  const std::string stem = lower_case(stem_of(path));
  return is_yaml_name(path) && (stem == "data" || stem == "dataset");
}

// Returns whether the files name any classes.
bool take_classes(const Paths& files, Dataset& dataset, const LogSink& log) {
  const Paths names = those(files, is_names_file);
  for (const std::string& other : names) {
    if (other == names.front() || darknet::read_names(other, {}) == darknet::read_names(names.front(), {})) continue;
    throw Error({names.front()}, other + " has other names", "name the right one in the command");
  }
  if (!names.empty()) dataset.classes.file = names.front();
  const Paths yamls = those(files, is_data_yaml);
  try {
    if (!yamls.empty()) describe_from_yaml(yamls.front(), dataset);
  } catch (const Error& error) {  // Nobody named the file, so the work can go on without it.
    warn(log, {}, error.what(), "");
  }
  dataset.classes.guessed = !dataset.classes.file.empty();
  return dataset.classes.guessed;
}

class Folder {
 public:
  Folder(std::string root, bool wants_voc, const Callbacks& callbacks)
      : root_(std::move(root)),
        callbacks_(callbacks),
        files_(files_below(root_, callbacks.poll)),
        pictures_(those(files_, is_picture)) {
    if (pictures_.empty()) {
      throw Error({root_}, "the folder holds no pictures", "name a folder of labelled pictures, or a data set's file");
    }
    const auto has_xml = [](const std::string& picture) { return !voc_label_file(picture).empty(); };
    wants_voc = wants_voc && std::any_of(pictures_.begin(), pictures_.end(), has_xml);
    kind_ = wants_voc ? LabelKind::voc : label_kind(pictures_, callbacks.log);
    if (kind_ != LabelKind::voc) return;
    // VOC keeps its segmentation masks as pictures too.
    Paths photographs = those(pictures_, [&](const std::string& picture) { return lies_in(picture, "JPEGImages"); });
    if (!photographs.empty()) pictures_ = std::move(photographs);
  }

  LabelKind kind() const { return kind_; }
  const Paths& files() const { return files_; }

  Role role(const std::string& picture) const {
    Role found = Role::train;
    for (const fs::path& part : folders_above(picture)) found = std::max(found, role_of(part.native()));
    return found;
  }

  bool lies_in(const std::string& picture, const std::string& name) const {
    const fs::path folders = folders_above(picture);
    return std::find(folders.begin(), folders.end(), name) != folders.end();
  }

  // The names of the folders that hold pictures, but for those that every layout has.
  std::set<std::string> folder_names() const {
    std::set<std::string> names;
    for (const std::string& picture : pictures_) {
      for (const fs::path& part : folders_above(picture)) names.insert(part);
    }
    for (const char* usual : {"images", "JPEGImages"}) names.erase(usual);
    return names;
  }

  template <class Predicate>
  bool any_picture(const Predicate& wanted) const {
    return std::any_of(pictures_.begin(), pictures_.end(), wanted);
  }

  template <class Predicate>
  void read_those(const Predicate& wanted, Dataset& dataset) const {
    dataset.source = root_;
    dataset.pictures = those(pictures_, wanted);
    read_labels(dataset);
  }

  void read_image_set(const std::string& list, Dataset& dataset) const {
    std::map<std::string, const std::string*> by_id;
    for (const std::string& picture : pictures_) {
      const std::string below = fs::path(picture).lexically_relative(root_);
      const fs::path name = below.substr(below.find('/') + 1);
      by_id.emplace(fs::path(name).replace_extension(), &picture);
      by_id.emplace(name, &picture);
    }
    dataset.source = list;
    dataset.files.push_back(list);
    const std::string text = darknet::read_text(list, available_memory() / 8);
    for (darknet::Lines line(text); line.next();) {
      const std::string id(line.text());
      const auto found = by_id.find(id);
      if (found != by_id.end()) dataset.pictures.push_back(*found->second);
      if (found != by_id.end() || id.empty() || id[0] == '#') continue;
      throw Error({list, line.number()}, concat("no picture in ", root_, " is called ", darknet::quote(id)),
                  "write one picture's name on each line, without its folder and extension");
    }
    read_labels(dataset);
  }

 private:
  fs::path folders_above(const std::string& picture) const {
    return fs::path(picture.substr(root_.size())).relative_path().parent_path();
  }

  void read_labels(Dataset& dataset) const {
    if (dataset.pictures.empty()) return;
    if (dataset.classes.file.empty() && !take_classes(files_, dataset, callbacks_.log))
      guess_classes(dataset, callbacks_.log);
    if (kind_ == LabelKind::voc) read_voc_labels(dataset, pictures_, callbacks_);
  }

  const std::string root_;
  const Callbacks& callbacks_;
  const Paths files_;
  Paths pictures_;
  LabelKind kind_ = LabelKind::none;
};

using SharedFolder = std::shared_ptr<const Folder>;

Split image_set(const SharedFolder& folder, const std::string& list) {
  return {stem_of(list), [folder, list](Dataset& into) { folder->read_image_set(list, into); }};
}

template <class Predicate>
Split part(const SharedFolder& folder, const std::string& name, const Predicate& wanted) {
  return {name, [folder, wanted](Dataset& into) { folder->read_those(wanted, into); }};
}

// Whatever is in no folder for validation or testing is for training.
void add_subfolders(const SharedFolder& folder, Splits& splits) {
  const auto with_role = [&](Role role) {
    return [folder, role](const std::string& p) { return folder->role(p) == role; };
  };
  const std::set<std::string> names = folder->folder_names();
  const auto has_role = [](const std::string& name) { return role_of(name) != Role::none; };
  if (std::any_of(names.begin(), names.end(), has_role)) {
    for (const auto& [name, role] : {std::pair{"train", Role::train}, {"val", Role::valid}, {"test", Role::test}}) {
      if (folder->any_picture(with_role(role))) splits.all.push_back(part(folder, name, with_role(role)));
    }
  }
  for (const std::string& name : names) {
    splits.all.push_back(part(folder, name, [folder, name](const std::string& p) { return folder->lies_in(p, name); }));
  }
  splits.fallback = part(folder, "", with_role(Role::train));
}

}  // namespace

LabelKind label_kind(const std::vector<std::string>& pictures, const LogSink& log) {
  constexpr std::size_t kSample = 200;
  std::size_t texts = 0;
  std::size_t xmls = 0;
  // A sample mostly settles it. Where few pictures have labels, all are looked at.
  for (const std::size_t step : {pictures.size() / kSample + 1, std::size_t{1}}) {
    if (texts + xmls > 0) break;
    for (std::size_t at = 0; at < pictures.size(); at += step) {
      texts += label_files(pictures[at]).empty() ? 0 : 1;
      xmls += voc_label_file(pictures[at]).empty() ? 0 : 1;
    }
  }
  if (texts + xmls == 0) return LabelKind::none;
  if (texts > 0 && xmls > 0) {
    inform(log, concat("The pictures have both .txt and .xml label files; the ", texts >= xmls ? ".txt" : ".xml",
                       " are read"));
  }
  return texts >= xmls ? LabelKind::text : LabelKind::voc;
}

// Labelling tools leave the names among the pictures. With an images/, they lie with the split, or with all splits.
void guess_classes(Dataset& dataset, const LogSink& log) {
  if (!dataset.classes.file.empty()) return;
  fs::path folder = whole_path(dataset.pictures.front()).parent_path();
  const auto holds_pictures = [](const fs::path& path) {
    return lower_name(path) == "images" || lower_name(path) == "jpegimages";
  };
  int left = holds_pictures(folder) || holds_pictures(folder.parent_path()) ? 3 : 1;
  try {
    for (; left > 0 && !take_classes(files_in(folder), dataset, log); --left) folder = folder.parent_path();
  } catch (const Error& error) {  // They need not be of this data set.
    warn(log, {}, error.what(), "");
  }
}

bool is_image_set(const std::string& path) {
  const fs::path folder = whole_path(path).parent_path();
  if (extension_of(path) != ".txt" || lower_name(folder) != "main" || lower_name(folder.parent_path()) != "imagesets") {
    return false;
  }
  // People keep Darknet's lists of paths there too.
  const std::vector<std::string> listed = darknet::read_image_list(path);
  return listed.empty() || !darknet::path_exists(listed.front());
}

Splits folder_splits(const std::string& path, const DatasetChoice& choice, const Callbacks& callbacks) {
  const bool list = is_image_set(path);
  const Paths own = files_in(path);
  const bool annotations =
      lower_name(whole_path(path)) == "annotations" && std::none_of(own.begin(), own.end(), is_picture);
  const std::string root =
      list || annotations ? (fs::path(path) / (list ? "../../.." : "..")).lexically_normal().native() : path;
  const auto folder = std::make_shared<const Folder>(root, annotations || list, callbacks);
  if (folder->kind() == LabelKind::none || (annotations && folder->kind() != LabelKind::voc)) {
    Splits coco = coco_splits_among(root, folder->files(), choice);
    if (!coco.all.empty()) return coco;
  }
  Splits splits;
  splits.source = root;
  if (list) splits.named = image_set(folder, path);
  // Darknet's converter leaves ImageSets/ beside the .txt labels, and such a folder stands for all of its pictures.
  if (list || folder->kind() == LabelKind::voc || !choice.split.empty()) {
    for (const std::string& file : files_in(fs::path(root) / "ImageSets/Main")) {
      if (extension_of(file) == ".txt") splits.all.push_back(image_set(folder, file));
    }
  }
  add_subfolders(folder, splits);
  return splits;
}

}  // namespace detector::io
