#include "io/datasets/label_path.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "base/text.h"
#include "darknet/paths.h"
#include "io/file_identity.h"
#include "io/folders.h"

namespace detector::io {
namespace {

namespace fs = std::filesystem;

struct Mirror {
  fs::path root;  // The folder that stands beside images/.
  fs::path file;
};

// The picture's path with `twin` for each images/ or JPEGImages/ in turn, the innermost first.
void add_mirrors(const fs::path& path, const char* twin, std::vector<Mirror>& found) {
  fs::path below = path.filename();
  for (fs::path folder = path.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    const std::string name = lower_case(folder.filename().native());
    const fs::path root = folder.parent_path() / twin;
    if (name == "images" || name == "jpegimages") found.push_back({root, root / below});
    below = folder.filename() / below;
  }
}

// The picture's folder may be a link into a data set.
std::vector<Mirror> mirrors(const std::string& picture, const char* twin) {
  std::error_code failure;
  const fs::path path = fs::absolute(picture, failure).lexically_normal();
  std::vector<Mirror> found;
  add_mirrors(path, twin, found);
  const fs::path real = fs::canonical(path.parent_path(), failure);
  if (!failure && real != path.parent_path()) add_mirrors(real / path.filename(), twin, found);
  return found;
}

// Each file once, however many of the places lead to it.
std::vector<std::string> existing(const std::vector<fs::path>& places, const char* extension, const char* capitals) {
  std::vector<std::string> files;
  std::vector<std::string> identities;
  for (fs::path place : places) {
    for (const char* ending : {extension, capitals}) {
      const auto identity = file_identity(place.replace_extension(ending));
      if (!identity || std::find(identities.begin(), identities.end(), identity->key) != identities.end()) continue;
      identities.push_back(identity->key);
      files.push_back(place);
    }
  }
  return files;
}

}  // namespace

std::vector<std::string> label_files(const std::string& picture) {
  // Darknet knows JPEGImages only after a slash, which a path that starts with it lacks.
  std::vector<fs::path> places = {darknet::label_path(picture), darknet::label_path("./" + picture).substr(2), picture};
  for (const Mirror& mirror : mirrors(picture, "labels")) places.push_back(mirror.file);
  return existing(places, ".txt", ".TXT");
}

std::string label_file(const std::string& picture) {
  const std::vector<std::string> files = label_files(picture);
  if (!files.empty()) return files.front();
  std::string darknets = darknet::label_path(picture);
  if (fs::path(darknets).parent_path() != fs::path(picture).parent_path()) return darknets;
  for (Mirror& mirror : mirrors(picture, "labels")) {
    if (is_folder(mirror.root)) return mirror.file.replace_extension(".txt");
  }
  return darknets;
}

std::string voc_label_file(const std::string& picture) {
  std::vector<fs::path> places = {picture};
  for (const char* twin : {"Annotations", "annotations", "labels"}) {
    for (const Mirror& mirror : mirrors(picture, twin)) places.push_back(mirror.file);
  }
  const fs::path folder = fs::path(picture).parent_path();
  if (folder.filename() == "data")
    places.push_back(folder.parent_path() / "labels" / fs::path(picture).filename());  // FiftyOne's.
  const std::vector<std::string> files = existing(places, ".xml", ".XML");
  return files.empty() ? "" : files.front();
}

}  // namespace detector::io
