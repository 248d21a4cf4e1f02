#include "io/datasets/coco.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "io/datasets/coco_file.h"
#include "io/datasets/named_labels.h"
#include "io/datasets/tree.h"
#include "io/file_identity.h"
#include "io/folders.h"
#include "io/inputs.h"

namespace detector::io {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

fs::path folder_above(const fs::path& folder) { return (folder / "..").lexically_normal(); }

std::string folder_name(const std::string& file) {
  return fs::absolute(file).lexically_normal().parent_path().filename();
}

/// A file's name around the split that it names, as instances_, val2017 and .json.
struct NameParts {
  std::string before;
  std::string split;
  std::string after;
};

// The split is the word that has a role, or else the last word.
NameParts name_parts(const std::string& path) {
  const std::string name = fs::path(path).filename();
  const std::string stem = stem_of(path);
  for (std::size_t start = 0, end = 0;; start = end + 1) {
    end = std::min(stem.find_first_of("_-. ", start), stem.size());
    const std::string word = stem.substr(start, end - start);
    if (role_of(word) != Role::none || end == stem.size()) return {name.substr(0, start), word, name.substr(end)};
  }
}

// Roboflow gives the files one name, in a folder for each split.
bool is_named_by_its_folder(const std::string& path) {
  return role_of(name_parts(path).split) == Role::none && role_of(folder_name(path)) != Role::none;
}

std::string split_name(const std::string& path) {
  return is_named_by_its_folder(path) ? folder_name(path) : name_parts(path).split;
}

// Those that can hold only this split's pictures.
std::vector<fs::path> own_folders(const std::string& path) {
  const fs::path own = folder_of(path);
  const std::string split = split_name(path);
  std::vector<fs::path> folders;
  if (is_named_by_its_folder(path)) folders = {own, own / "images", own / "data"};
  for (const fs::path& base : {own, folder_above(own)}) {
    folders.insert(folders.end(), {base / split, base / "images" / split, base / split / "images"});
  }
  return folders;
}

// The split's own come first, since two splits may each have a 0001.jpg.
std::vector<fs::path> picture_folders(const std::string& path) {
  std::vector<fs::path> folders = own_folders(path);
  for (const fs::path& base : {folder_of(path), folder_above(folder_of(path))}) {
    folders.insert(folders.end(), {base, base / "images", base / "data", base / "JPEGImages"});
  }
  return folders;
}

/// Where the pictures of a file are. Label Studio leaves its server's folders in file_name, so those may have to go.
struct PicturePlace {
  fs::path folder;
  bool bare = false;

  std::string path_of(std::string file_name) const {
    if (file_name.find('\\') != std::string::npos && !darknet::path_exists(folder / file_name)) {
      std::replace(file_name.begin(), file_name.end(), '\\', '/');
    }
    return folder / (bare ? fs::path(file_name).filename() : fs::path(file_name));
  }
};

bool bare_names_differ(const std::vector<CocoImage>& images) {
  std::set<std::string_view> names;
  return std::all_of(images.begin(), images.end(), [&](const CocoImage& image) {
    return names.insert(std::string_view(image.file_name).substr(image.file_name.find_last_of("/\\") + 1)).second;
  });
}

// The first that holds most of a sample of the pictures; nothing if none holds any.
std::optional<PicturePlace> best_place(const std::vector<fs::path>& folders, const std::vector<CocoImage>& images) {
  constexpr std::size_t kSample = 64;
  std::optional<PicturePlace> best;
  std::size_t most = 0;
  for (const bool bare : {false, true}) {
    if (bare && !bare_names_differ(images)) break;
    for (const fs::path& folder : folders) {
      const PicturePlace place = {folder, bare};
      std::size_t found = 0;
      for (std::size_t at = 0; at < images.size(); at += images.size() / kSample + 1) {
        found += darknet::path_exists(place.path_of(images[at].file_name)) ? 1 : 0;
      }
      if (found > most) best = place;
      most = std::max(most, found);
    }
  }
  return best;
}

bool share_file_names(const std::string& one, const std::string& other) {
  std::set<std::string> names;
  for (CocoImage& image : read_coco_file(one).images) names.insert(std::move(image.file_name));
  const std::vector<CocoImage> images = read_coco_file(other).images;
  return std::any_of(images.begin(), images.end(),
                     [&](const CocoImage& image) { return names.count(image.file_name) > 0; });
}

// The folder that was named for the file `first` may hold a folder for each split, all splits' pictures, or only that
// file's.
std::vector<fs::path> other_splits_folders(const std::string& file, const std::string& first, const fs::path& named) {
  std::vector<fs::path> folders = {named / split_name(file)};
  const fs::path tidy = (named / "").lexically_normal().parent_path();
  const NameParts parts = name_parts(tidy);
  for (const std::string& other : folders_in(folder_of(tidy))) {
    const NameParts twin = name_parts(other);
    const bool alike = twin.before == parts.before && twin.after == parts.after && !same_file(other, named);
    if (alike && role_of(twin.split) != Role::none && role_of(twin.split) == role_of(split_name(file)))
      folders.emplace_back(other);
  }
  if (!share_file_names(first, file)) folders.push_back(named);
  const std::vector<fs::path> own = own_folders(file);
  folders.insert(folders.end(), own.begin(), own.end());
  return folders;
}

// Roboflow puts a category above all others, and converters add a background. Without boxes, either would score 0.
std::vector<bool> placeholders(const CocoFile& file, const std::vector<bool>& used) {
  std::set<std::string> groups;
  for (const CocoCategory& category : file.categories) groups.insert(category.supercategory);
  std::vector<bool> found;
  for (const CocoCategory& category : file.categories) {
    const bool group = category.supercategory == "none" && groups.count(category.name) > 0;
    found.push_back(!used[found.size()] &&
                    (group || category.name == "_background_" || category.name == "__background__"));
  }
  return found;
}

// Returns each category's class, and gives the data set its classes unless it has some.
std::vector<int> number_categories(const CocoFile& file, const std::string& path, Dataset& dataset) {
  std::vector<bool> used(file.categories.size());
  for (const CocoAnnotation& annotation : file.annotations) used[annotation.category] = true;
  const std::vector<bool> left_out = placeholders(file, used);
  if (dataset.classes.of_model) dataset.classes = {};
  const bool own = dataset.classes.file.empty();
  class_names(dataset.classes, {});
  if (own) dataset.classes.file = path;
  const ClassNumbers numbers(dataset.classes);
  std::vector<int> classes(used.size(), -1);
  for (std::size_t at = 0; at < used.size(); ++at) {
    const CocoCategory& category = file.categories[at];
    if (left_out[at] || (!own && !used[at] && !numbers.find(category.name))) continue;
    classes[at] = own ? static_cast<int>(dataset.classes.names.size()) : numbers.of(category.name, {path});
    if (own) dataset.classes.names.push_back(category.name);
    dataset.category_ids.resize(dataset.classes.names.size());
    dataset.category_ids[classes[at]] = category.id;
  }
  return classes;
}

void read_coco(const std::string& path, const std::vector<fs::path>& folders, Purpose purpose, Dataset& dataset) {
  CocoFile file = read_coco_file(path);
  const std::optional<PicturePlace> place = best_place(folders, file.images);
  if (!place && purpose != Purpose::anchors) {
    throw Error({path},
                concat("its pictures, such as ", darknet::quote(file.images.front().file_name), ", were not found"),
                "name the folder that holds them after this file");
  }
  dataset.source = path;
  dataset.files.push_back(path);
  for (CocoImage& image : file.images) {
    dataset.pictures.push_back(place ? place->path_of(image.file_name) : image.file_name);
    dataset.image_ids.push_back(std::move(image.id));
    dataset.sizes.push_back({image.width, image.height});
  }
  const std::vector<int> classes = number_categories(file, path, dataset);
  dataset.truths.resize(file.images.size());
  for (const CocoAnnotation& annotation : file.annotations) {
    PictureSize& size = dataset.sizes[annotation.image];
    size = size_for_labels(dataset.pictures[annotation.image], size, path);
    const auto [left, top, width, height] = annotation.bbox;
    const float pixels = static_cast<float>(size.width) * static_cast<float>(size.height);
    dataset.truths[annotation.image].push_back({classes[annotation.category],
                                                in_fractions({left, top, left + width, top + height}, size),
                                                annotation.crowd, annotation.crowd, annotation.area / pixels});
  }
}

Split split_of(const std::string& path, std::vector<fs::path> folders, Purpose purpose) {
  return {split_name(path),
          [path, folders = std::move(folders), purpose](Dataset& into) { read_coco(path, folders, purpose, into); }};
}

std::vector<std::string> siblings(const std::string& path) {
  std::vector<std::string> found;
  if (is_named_by_its_folder(path)) {
    for (const std::string& folder : folders_in(folder_above(folder_of(path)))) {
      const std::string twin = fs::path(folder) / fs::path(path).filename();
      if (darknet::path_exists(twin) && is_named_by_its_folder(twin)) found.push_back(twin);
    }
    return found;
  }
  const NameParts own = name_parts(path);
  for (const std::string& file : files_in(folder_of(path))) {
    const NameParts other = name_parts(file);
    if (other.before == own.before && other.after == own.after) found.push_back(file);
  }
  return found;
}

std::vector<std::string> coco_files_among(const std::vector<std::string>& files) {
  std::set<std::string> pictures;  // Without extensions. LabelMe leaves a JSON file beside each.
  for (const std::string& picture : pictures_among(files)) pictures.insert(fs::path(picture).replace_extension());
  std::vector<std::string> found;
  std::copy_if(files.begin(), files.end(), std::back_inserter(found), [&](const std::string& file) {
    return pictures.count(fs::path(file).replace_extension()) == 0 && looks_like_coco(file);
  });
  return found;
}

}  // namespace

bool looks_like_coco(const std::string& path) {
  constexpr std::size_t kHead = 4096;
  if (extension_of(path) != ".json") return false;
  std::string head;
  try {
    head = RandomAccessFile(path).read_up_to(0, kHead);
  } catch (const Error&) {  // What cannot be read is no data set to us.
    return false;
  }
  head.erase(std::remove(head.begin(), head.end(), '\0'), head.end());  // Of UTF-16.
  if (head.find('{') > head.find('[')) return false;
  const auto holds = [&](const char* key) { return head.find(concat('"', key, '"')) != std::string::npos; };
  // Label Studio leaves a short file of categories alone beside YOLO's labels.
  const bool goes_on = head.size() >= kHead / 2;
  return holds("images") || holds("annotations") || holds("licenses") || (goes_on && holds("categories"));
}

std::string coco_file_near(const std::string& picture) {
  const fs::path own = folder_of(picture);
  const fs::path above = folder_above(own);
  for (const fs::path& folder : {own, above / "annotations", folder_above(above) / "annotations", above}) {
    for (const std::string& file : coco_files_among(files_in(folder))) {
      const std::vector<fs::path> served = picture_folders(file);
      if (std::any_of(served.begin(), served.end(), [&](const fs::path& one) { return same_file(one, own); }))
        return file;
    }
  }
  return "";
}

Splits coco_splits(const std::string& path, const DatasetChoice& choice) {
  if (choice.inputs.size() > 1 || (choice.inputs.size() == 1 && !is_folder(choice.inputs.front()))) {
    throw Error({path}, concat("it lists its own pictures, but ", choice.inputs.back(), " is named too"),
                "name nothing else, or only the one folder that holds its pictures");
  }
  const auto split_for = [&](const std::string& file) {
    if (choice.inputs.empty()) return split_of(file, picture_folders(file), choice.purpose);
    const fs::path named = choice.inputs.front();
    if (file == path) return split_of(file, {named / split_name(file), named}, choice.purpose);
    return Split{split_name(file), [=, purpose = choice.purpose](Dataset& into) {
                   read_coco(file, other_splits_folders(file, path, named), purpose, into);
                 }};
  };
  Splits splits = {path, {}, split_for(path), {}};
  for (const std::string& file : siblings(path))
    splits.all.push_back(same_file(file, path) ? *splits.named : split_for(file));
  return splits;
}

Splits coco_splits_among(const std::string& folder, const std::vector<std::string>& files,
                         const DatasetChoice& choice) {
  std::map<std::string, std::vector<std::string>> by_split;
  for (const std::string& file : coco_files_among(files)) by_split[split_name(file)].push_back(file);
  Splits splits;
  splits.source = folder;
  for (const auto& [name, rivals] : by_split) {
    // COCO's own folder also has captions and keypoints for each split.
    std::vector<std::string> boxes;
    const auto has_boxes = [](const std::string& file) { return name_parts(file).before == "instances_"; };
    std::copy_if(rivals.begin(), rivals.end(), std::back_inserter(boxes), has_boxes);
    if (boxes.empty()) boxes = rivals;
    const auto refuse = [boxes](Dataset& /*into*/) {
      throw Error({boxes[0]}, boxes[1] + " is for the same split", "name the right file, rather than the folder");
    };
    splits.all.push_back(boxes.size() > 1 ? Split{name, refuse}
                                          : split_of(boxes[0], picture_folders(boxes[0]), choice.purpose));
  }
  return splits;
}

}  // namespace detector::io
