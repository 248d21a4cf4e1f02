#include "darknet/data_file.h"

#include <string_view>
#include <vector>

#include "base/text.h"
#include "darknet/keys.h"
#include "darknet/paths.h"
#include "darknet/sections.h"
#include "darknet/text_file.h"

namespace detector::darknet {
namespace {

constexpr int kMaxClasses = 1 << 20;

std::string input_path(const Entry& entry, const std::string& holder) {
  std::string path = resolve_path(entry.value, holder);
  if (path_exists(path)) return path;
  // Darknet deletes every blank, and so finds a file whose path has stray ones.
  std::string squeezed = resolve_path(without_blanks(entry.value), holder);
  return path_exists(squeezed) ? squeezed : path;
}

/// Published models come as one folder of files whose .data still has the paths of the author's machine.
std::string names_path(Keys& keys, const std::string& holder) {
  const Entry* labels = keys.find("labels");
  const Entry* entry = keys.find("names");
  if (entry == nullptr) entry = labels;
  if (entry == nullptr) {
    std::string fallback = resolve_path("data/names.list", holder);
    return path_exists(fallback) ? fallback : "";
  }
  std::string path = input_path(*entry, holder);
  std::string beside = holder.substr(0, holder.rfind('/') + 1) + path.substr(path.rfind('/') + 1);
  if (path_exists(path) || path.empty() || path.back() == '/' || !path_exists(beside)) return path;
  keys.warn(entry->line, concat("there is no ", path, ", so the names come from ", beside), "correct the path");
  return beside;
}

}  // namespace

DataFile read_data_file(const std::string& path, const LogSink& log) {
  const std::vector<Section> sections = split_sections(read_text(path), path);
  if (sections.size() > 1) {
    throw Error({path, sections[1].line}, "a .data file has no sections, so this looks like a .cfg",
                "check the order of the arguments");
  }
  Warnings warnings(path, log);
  Keys keys(sections[0], "", warnings);
  const auto list_path = [&](std::string_view key) {
    const Entry* entry = keys.find(key);
    return entry == nullptr ? std::string() : input_path(*entry, path);
  };
  DataFile data;
  data.path = path;
  data.classes = keys.integer("classes", 1, kMaxClasses);
  data.names = names_path(keys, path);
  data.train = list_path("train");
  data.valid = list_path("valid");
  for (const char* other : {"val", "validation"}) {  // As CVAT writes a subset of that name.
    if (data.valid.empty()) data.valid = list_path(other);
  }
  data.test = list_path("test");
  data.difficult = list_path("difficult");
  if (const Entry* results = keys.find("results")) data.results = tidy_path(results->value);
  data.eval = keys.word("eval", "voc coco kitti bdd imagenet", "voc", "voc");
  keys.warn_of_unknown("backup map top leaves tree");
  return data;
}

}  // namespace detector::darknet
