#include "io/datasets/data_yaml.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "darknet/numbers.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "io/datasets/tree.h"
#include "io/file_identity.h"
#include "io/folders.h"
#include "io/inputs.h"
#include "io/yaml_file.h"

namespace detector::io {
namespace {

namespace fs = std::filesystem;
using darknet::with_slashes;

constexpr int kMostClasses = 1 << 20;

// What to drop from `written` so that it leads somewhere below `folder`, for a data set that has moved since its paths
// were written; or nothing. A split's folder is never dropped, or every split would end in the same images/.
std::string stale_start(const std::string& written, const fs::path& folder) {
  for (std::size_t start = 0, slash = 0; (slash = written.find('/', start)) != std::string::npos; start = slash + 1) {
    if (role_of(std::string_view(written).substr(start, slash - start)) != Role::none) break;
    const std::string rest = written.substr(slash + 1);
    if (!rest.empty() && rest[0] != '/' && darknet::path_exists(folder / rest)) return written.substr(0, slash + 1);
  }
  return "";
}

std::vector<std::string> listed_pictures(const std::string& list, const LogSink& log) {
  const fs::path beside = fs::path(list).parent_path();
  const std::string text = darknet::read_text(list, available_memory() / 8);
  std::vector<std::string> pictures;
  for (darknet::Lines line(text); line.next();) {
    if (line.text().empty() || line.text()[0] == '#') continue;
    std::string picture = beside / with_slashes(line.text());  // Ultralytics starts ./ at the list.
    pictures.push_back(darknet::path_exists(picture) ? picture : darknet::resolve_path(line.text(), list));
  }
  // Only if all are missing: one missing picture must not be replaced by another of its name.
  if (pictures.empty() || std::any_of(pictures.begin(), pictures.end(), darknet::path_exists)) return pictures;
  const std::string stale = stale_start(pictures.front(), beside);
  if (stale.empty()) return pictures;
  warn(log, {list}, concat("none of its pictures exists, so ", stale, " is left out of the paths"), "correct them");
  for (std::string& picture : pictures) {
    if (picture.rfind(stale, 0) == 0) picture = beside / picture.substr(stale.size());
  }
  return pictures;
}

class DataYaml {
 public:
  explicit DataYaml(const std::string& path)
      : path_(path), folder_(fs::path(path).parent_path()), top_(read_yaml(path)) {
    for (const YamlNode& item : top_.items) {
      if (item.kind != YamlNode::null) keys_.emplace(lower_case(item.key), &item);
    }
    if (find("names") != nullptr || find("nc") != nullptr) return;
    throw Error({path}, "there is no `names` key, so this is not a data set's file",
                "add one, as in names: [cat, dog]; or, if the file holds flags, put -config before it");
  }

  void describe(Dataset& dataset) const {
    if (dataset.classes.file.empty()) dataset.classes = {path_, names()};
    dataset.files.push_back(path_);
    dataset.form = {Task::segment};  // Ultralytics takes any long line for a polygon.
    const YamlNode* shape = find("kpt_shape");
    if (shape == nullptr) return;
    if (shape->items.size() != 2) fail(*shape, "kpt_shape is not a list of two numbers", "write kpt_shape: [17, 3]");
    dataset.form = {Task::pose, whole_number(shape->items[0], shape->items[0].text, 1, "the number of keypoints")};
  }

  // The keys that name pictures. One of an unusual name counts if its pictures are there.
  std::vector<const YamlNode*> splits() const {
    std::vector<const YamlNode*> found;
    for (const YamlNode& item : top_.items) {
      const std::vector<const YamlNode*> paths = entries(item);
      const bool setting = &item == find("path") || &item == find("names") || &item == find("nc");
      if (paths.empty() || setting) continue;
      if (role_of(item.key) != Role::none || is_present(item)) found.push_back(&item);
    }
    return found;
  }

  bool is_present(const YamlNode& split) const { return !locate(entries(split).front()->text, {}).empty(); }

  bool lists(const std::string& picture) const {
    const std::string folder = resolved_path(fs::path(picture).parent_path()) + "/";
    for (const YamlNode* split : splits()) {
      for (const YamlNode* entry : entries(*split)) {
        const std::string place = locate(entry->text, {});
        if (is_folder(place) && folder.rfind(resolved_path(place) + "/", 0) == 0) return true;
        if (file_kind(place) != FileKind::list) continue;
        const std::vector<std::string> listed = listed_pictures(place, {});
        if (std::any_of(listed.begin(), listed.end(), [&](const auto& one) { return same_file(one, picture); }))
          return true;
      }
    }
    return false;
  }

  void read(const YamlNode& split, Dataset& dataset, const Callbacks& callbacks) const {
    describe(dataset);
    dataset.source = path_;
    for (const YamlNode* entry : entries(split)) {
      if (entry->kind != YamlNode::scalar) fail(*entry, split.key + " holds something that is no path", kEntryRemedy);
      const std::string place = locate(entry->text, callbacks.log);
      if (place.empty()) {
        fail(*entry, concat("there is no ", usual_place(entry->text), ", the pictures of ", split.key),
             find("download") != nullptr ? "fetch the data set first, since `download` is never run; or correct `path`"
                                         : "correct this line or `path`");
      }
      const std::size_t before = dataset.pictures.size();
      add_pictures(*entry, place, dataset, callbacks);
      if (dataset.pictures.size() == before) fail(*entry, place + " holds no pictures", kEntryRemedy);
    }
  }

 private:
  static constexpr const char* kEntryRemedy = "give a folder of pictures or a .txt list of them, or a list of those";

  [[noreturn]] void fail(const YamlNode& at, const std::string& cause, const std::string& remedy) const {
    throw Error({path_, at.line}, cause, remedy);
  }

  const YamlNode* find(const std::string& key) const {
    const auto found = keys_.find(key);
    return found == keys_.end() ? nullptr : found->second;
  }

  static std::vector<const YamlNode*> entries(const YamlNode& item) {
    std::vector<const YamlNode*> paths;
    if (item.kind == YamlNode::map || (item.kind == YamlNode::scalar && !item.text.empty())) paths.push_back(&item);
    if (item.kind != YamlNode::list) return paths;
    for (const YamlNode& entry : item.items) paths.push_back(&entry);
    return paths;
  }

  int whole_number(const YamlNode& at, const std::string& text, int least, const char* what) const {
    const darknet::Number number = darknet::leading_integer(text);
    if (text.empty() || number.length != text.size() || number.value < least || number.value > kMostClasses) {
      fail(at, concat(what, " cannot be ", darknet::quote(text)),
           concat("give a whole number from ", least, " to ", kMostClasses));
    }
    return static_cast<int>(number.value);
  }

  std::vector<std::string> names() const {
    const YamlNode* given = find("names");
    const YamlNode* nc = find("nc");
    const int count = nc == nullptr ? 0 : whole_number(*nc, nc->text, 1, "nc");
    std::vector<std::string> names;
    if (given == nullptr) {
      for (int id = 0; id < count; ++id) names.push_back(std::to_string(id));
      return names;
    }
    const char* remedy = "write names: [cat, dog], or under names: an indented line such as 0: cat for each class";
    if (given->items.empty()) fail(*given, "`names` lists no classes", remedy);
    std::map<int, const YamlNode*> by_id;
    for (const YamlNode& item : given->items) {
      const int next = static_cast<int>(by_id.size());
      const int id = given->kind == YamlNode::map ? whole_number(item, item.key, 0, "a class's number") : next;
      if (item.text.empty()) fail(item, concat("class ", id, " has no plain name"), remedy);
      if (!by_id.emplace(id, &item).second) fail(item, concat("class ", id, " is named twice"), "name it once");
    }
    for (const auto& [id, item] : by_id) {
      if (id != static_cast<int>(names.size())) {
        fail(*item, concat("class ", id, " has a name, but class ", names.size(), " has none"),
             "number the classes from 0, without gaps");
      }
      names.push_back(item->text);
    }
    if (nc != nullptr && count != static_cast<int>(names.size())) {
      fail(*nc, concat("nc is ", count, ", but there are ", names.size(), " names"), "make them agree, or remove nc");
    }
    return names;
  }

  // Where `path` may lead. Ultralytics starts from the working directory, or from a datasets/ in or beside the project.
  std::vector<fs::path> roots() const {
    const YamlNode* given = find("path");
    if (given == nullptr) return {folder_};
    std::vector<fs::path> places;
    for (const char* between : {"", "datasets", "../datasets"}) {
      for (const fs::path& start : {folder_, fs::path()}) places.push_back(start / between / with_slashes(given->text));
    }
    return places;
  }

  std::string usual_place(const std::string& written) const { return roots().front() / with_slashes(written); }

  // Empty if it is nowhere.
  std::string locate(const std::string& written, const LogSink& log) const {
    if (written.empty()) return "";
    const std::string path = with_slashes(written);
    std::vector<std::string> spellings = {path};
    // Roboflow writes ../train/images for the train/images beside its file.
    if (path.rfind("../", 0) == 0) spellings.insert(spellings.begin(), path.substr(3));
    std::vector<fs::path> places;
    for (const fs::path& root : roots()) {
      for (const std::string& spelling : spellings) places.push_back(root / spelling);
    }
    if (find("path") == nullptr) places.emplace_back(path);  // As YOLOv5 has it: from the working directory.
    for (const fs::path& place : places) {
      if (!darknet::path_exists(place)) continue;
      if (spellings.size() > 1 && darknet::path_exists(usual_place(written)) &&
          !same_file(place, usual_place(written))) {
        warn(log, {path_},
             concat(written, " is taken for ", place.native(), ", though ", usual_place(written), " exists too"),
             "write the path from this file's folder, or in full");
      }
      return place;
    }
    const std::string stale = stale_start("./" + path, folder_);
    if (stale.empty()) return "";
    std::string moved = folder_ / ("./" + path).substr(stale.size());
    warn(log, {path_}, concat("there is no ", usual_place(written), ", so ", moved, " is used"), "correct the paths");
    return moved;
  }

  void add_pictures(const YamlNode& entry, const std::string& place, Dataset& dataset,
                    const Callbacks& callbacks) const {
    if (is_folder(place)) {
      for (std::string& file : pictures_among(files_below(place, callbacks.poll)))
        dataset.pictures.push_back(std::move(file));
      return;
    }
    if (file_kind(place) != FileKind::list) fail(entry, place + " is neither a folder nor a .txt list", kEntryRemedy);
    dataset.files.push_back(place);
    for (std::string& picture : listed_pictures(place, callbacks.log)) dataset.pictures.push_back(std::move(picture));
  }

  const std::string path_;
  const fs::path folder_;
  const YamlNode top_;
  std::map<std::string, const YamlNode*> keys_;  // In lower case.
};

}  // namespace

bool is_yaml_name(const std::string& path) { return extension_of(path) == ".yaml" || extension_of(path) == ".yml"; }

std::string data_yaml_among(const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    const std::string stem = lower_case(stem_of(file));
    if (is_yaml_name(file) && (stem == "data" || stem == "dataset")) return file;
  }
  return "";
}

bool yaml_lists(const std::string& path, const std::string& picture) { return DataYaml(path).lists(picture); }

void describe_from_yaml(const std::string& path, Dataset& dataset) { DataYaml(path).describe(dataset); }

Splits yaml_splits(const std::string& path, const Callbacks& callbacks) {
  const auto file = std::make_shared<const DataYaml>(path);
  Splits splits;
  splits.source = path;
  for (const YamlNode* node : file->splits()) {
    splits.all.push_back({node->key, [file, node, &callbacks](Dataset& into) { file->read(*node, into, callbacks); },
                          file->is_present(*node)});
  }
  if (!splits.all.empty()) return splits;
  throw Error({path}, "there is no `train` or `val` key", "add a line such as val: images/val, or name the pictures");
}

}  // namespace detector::io
