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
#include "io/file_identity.h"
#include "io/folders.h"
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

bool is_names_file(const std::string& path) {
  return extension_of(path) == ".names" || lower_name(path) == "classes.txt" || lower_name(path) == "_darknet.labels";
}

bool any_has_xml(const Paths& pictures) {
  return std::any_of(pictures.begin(), pictures.end(),
                     [](const std::string& one) { return !voc_label_file(one).empty(); });
}

// A .data file is taken at its word.
bool wants_classes(const Dataset& dataset) {
  return (dataset.classes.file.empty() || dataset.classes.of_model) && dataset.data.path.empty();
}

// Returns whether the files name any classes.
bool take_classes(const Paths& files, const fs::path& home, Dataset& dataset, const LogSink& log) {
  const Paths names = dataset.classes.of_model ? Paths() : those(files, is_names_file);
  for (const std::string& other : names) {
    if (other == names.front() || darknet::read_names(other, {}) == darknet::read_names(names.front(), {})) continue;
    throw Error({names.front()}, other + " has other names", "name the right one in the command");
  }
  if (!names.empty()) dataset.classes = {names.front(), {}, true};
  const std::string yaml = data_yaml_among(files);
  if (yaml.empty()) return !names.empty();
  try {
    // One that lists other pictures is of another data set, unless it lies in the very folder that was named.
    const bool lists = yaml_lists(yaml, dataset.pictures.front());
    if (!lists && (dataset.classes.of_model || !same_file(fs::path(yaml).parent_path(), home))) return !names.empty();
    Dataset described;
    describe_from_yaml(yaml, described);
    described.classes.guessed = !lists;
    if (names.empty()) dataset.classes = described.classes;
    dataset.form = described.form;
    dataset.files.push_back(yaml);
  } catch (const Error& error) {  // Nobody named the file, so the work can go on without it.
    warn(log, {}, error.what(), "");
  }
  return true;
}

// CVAT lists VOC's classes as `name:colour:parts:actions`, after a background.
ClassNames label_map(const std::string& path) {
  ClassNames classes = {path, {}, true};
  const std::string text = darknet::read_text(path);
  for (darknet::Lines line(text); line.next();) {
    const std::string_view name = line.text().substr(0, line.text().find(':'));
    if (!name.empty() && name[0] != '#' && name != "background") classes.names.emplace_back(name);
  }
  return classes.names.empty() ? ClassNames() : classes;
}

// As opposed to one of VOC's lists for a single class, whose lines end in 1, 0 or -1.
bool lists_only_ids(const std::string& path) {
  const std::string text = darknet::read_text(path, available_memory() / 8);
  darknet::Lines line(text);
  const std::size_t blank = line.next() ? line.text().find_last_of(" \t") : std::string_view::npos;
  if (blank == std::string_view::npos || stem_of(path).find('_') == std::string::npos) return true;
  const std::string_view last = line.text().substr(blank + 1);
  return last != "1" && last != "0" && last != "-1";
}

class Folder {
 public:
  Folder(std::string root, bool wants_voc, const Callbacks& callbacks)
      : root_(std::move(root)),
        callbacks_(callbacks),
        files_(files_below(root_, callbacks.poll)),
        pictures_(pictures_among(files_)) {
    if (pictures_.empty()) {
      throw Error({root_}, "the folder holds no pictures", "name a folder of labelled pictures, or a data set's file");
    }
    drop_links_targets();
    kind_ = wants_voc && any_has_xml(pictures_) ? LabelKind::voc : label_kind(pictures_, callbacks.log);
    if (kind_ != LabelKind::voc) return;
    // VOC keeps its segmentation masks as pictures too.
    Paths photographs = those(pictures_, [&](const std::string& picture) { return lies_in(picture, "JPEGImages"); });
    if (!photographs.empty()) pictures_ = std::move(photographs);
  }

  LabelKind kind() const { return kind_; }
  const Paths& files() const { return files_; }
  const Paths& pictures() const { return pictures_; }

  Role role(const std::string& picture) const {
    Role found = Role::none;
    for (const fs::path& part : folders_above(picture)) found = std::max(found, role_of(part.native()));
    return found;
  }

  bool lies_in(const std::string& picture, const std::string& name) const {
    const fs::path folders = folders_above(picture);
    return std::any_of(folders.begin(), folders.end(),
                       [&](const fs::path& one) { return lower_name(one) == lower_case(name); });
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
  // With val/ as a link to fold2/, the pictures of fold2/ must not be for training too.
  void drop_links_targets() {
    std::set<std::string> folders;
    for (const std::string& picture : pictures_) {
      if (role(picture) != Role::none) folders.insert(fs::path(picture).parent_path());
    }
    std::set<std::string> in_splits;
    for (const std::string& folder : folders) in_splits.insert(resolved_path(folder));
    if (in_splits.empty()) return;
    pictures_ = those(pictures_, [&](const std::string& picture) {
      return role(picture) != Role::none || in_splits.count(resolved_path(fs::path(picture).parent_path())) == 0;
    });
  }

  fs::path folders_above(const std::string& picture) const {
    return fs::path(picture.substr(root_.size())).relative_path().parent_path();
  }

  void read_labels(Dataset& dataset) const {
    if (dataset.pictures.empty()) return;
    if (wants_classes(dataset) && !take_classes(files_, root_, dataset, callbacks_.log))
      guess_classes(dataset, callbacks_.log);
    if (kind_ != LabelKind::voc) return;
    const std::string map = fs::path(root_) / "labelmap.txt";
    if (dataset.classes.file.empty() && darknet::path_exists(map)) dataset.classes = label_map(map);
    read_voc_labels(dataset, pictures_, callbacks_);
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

// Unless told otherwise, the trainer also learns from whatever is in no split's folder.
void add_subfolders(const SharedFolder& folder, const DatasetChoice& choice, Splits& splits) {
  std::set<Role> roles;
  for (const std::string& picture : folder->pictures()) roles.insert(folder->role(picture));
  const auto with_role = [&](Role role) {
    return [folder, role](const std::string& p) { return folder->role(p) == role; };
  };
  const auto is_left = [folder, held_out = choice.valid_split](const std::string& picture) {
    return folder->role(picture) <= Role::train && !folder->lies_in(picture, held_out);
  };
  if (roles.count(Role::train) > 0 && (choice.purpose != Purpose::train || !choice.split.empty())) {
    splits.all.push_back(part(folder, "train", with_role(Role::train)));
  } else if (*roles.begin() <= Role::train && *roles.rbegin() != Role::none) {
    splits.all.push_back(part(folder, "train", is_left));
  }
  if (roles.count(Role::valid) > 0) splits.all.push_back(part(folder, "val", with_role(Role::valid)));
  if (roles.count(Role::test) > 0) splits.all.push_back(part(folder, "test", with_role(Role::test)));
  splits.fallback = roles.count(Role::train) > 0 ? *splits.with_role(Role::train) : part(folder, "", is_left);
  for (const std::string& name : folder->folder_names()) {
    splits.all.push_back(part(folder, name, [folder, name](const std::string& p) { return folder->lies_in(p, name); }));
  }
}

}  // namespace

LabelKind label_kind(const std::vector<std::string>& pictures, const LogSink& log) {
  const auto has_text = [](const std::string& picture) { return !label_files(picture).empty(); };
  const auto labelled = std::find_if(pictures.begin(), pictures.end(), has_text);
  if (labelled == pictures.end()) return any_has_xml(pictures) ? LabelKind::voc : LabelKind::none;
  if (!log) return LabelKind::text;
  constexpr std::size_t kSample = 200;
  std::string other = coco_file_near(*labelled);
  const char* remedy = "name that file to have it read";
  for (std::size_t at = 0; at < pictures.size() && other.empty(); at += pictures.size() / kSample + 1) {
    other = voc_label_file(pictures[at]);
    remedy = "name its folder if that is Annotations, or else move them away, to have the XML read";
  }
  if (!other.empty())
    inform(log,
           concat("The .txt files, such as ", label_file(*labelled), ", are read instead of ", other, "; ", remedy));
  return LabelKind::text;
}

// Labelling tools leave the names among the pictures. With an images/, they lie with the split, or with all splits.
void guess_classes(Dataset& dataset, const LogSink& log) {
  if (!wants_classes(dataset)) return;
  const fs::path home = whole_path(dataset.pictures.front()).parent_path();
  fs::path folder = home;
  const auto holds_pictures = [](const fs::path& path) {
    return lower_name(path) == "images" || lower_name(path) == "jpegimages";
  };
  int left = holds_pictures(folder) || holds_pictures(folder.parent_path()) ? 3 : 1;
  try {
    for (; left > 0 && !take_classes(files_in(folder), home, dataset, log); --left) folder = folder.parent_path();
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
  const bool annotations = lower_name(whole_path(path)) == "annotations" && pictures_among(files_in(path)).empty();
  std::string root =
      list || annotations ? (fs::path(path) / (list ? "../../.." : "..")).lexically_normal().native() : path;
  const Paths years = folders_in(root);  // As in VOCdevkit/.
  if (years.size() == 1 && is_folder(years[0] + "/ImageSets/Main") && pictures_among(files_in(root)).empty())
    root = years[0];
  const auto folder = std::make_shared<const Folder>(root, annotations || list, callbacks);
  if (folder->kind() == LabelKind::none || (annotations && folder->kind() != LabelKind::voc)) {
    Splits coco = coco_splits_among(root, folder->files(), choice);
    if (!coco.all.empty()) return coco;
    const std::string near = choice.purpose == Purpose::submit ? "" : coco_file_near(folder->pictures().front());
    if (!near.empty())
      throw Error({root}, "its pictures have no label files",
                  concat("if their labels are in ", near, ", name that file"));
  }
  Splits splits;
  splits.source = root;
  if (list) splits.named = image_set(folder, path);
  // Darknet's converter leaves ImageSets/ beside the .txt labels, and such a folder stands for all of its pictures.
  if (list || folder->kind() == LabelKind::voc || !choice.split.empty()) {
    for (const std::string& file : files_in(fs::path(root) / "ImageSets/Main")) {
      if (extension_of(file) == ".txt" && lists_only_ids(file)) splits.all.push_back(image_set(folder, file));
    }
  }
  add_subfolders(folder, choice, splits);
  return splits;
}

}  // namespace detector::io
