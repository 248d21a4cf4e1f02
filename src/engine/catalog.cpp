#include "engine/catalog.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <sstream>

#include "base/disk_cache.h"
#include "base/download.h"
#include "base/error.h"
#include "base/own_folder.h"
#include "base/text.h"
#include "build_config.h"
#include "darknet/names.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "engine/hub.h"
#include "engine/other_formats.h"
#include "engine/readers.h"

namespace detector {
namespace {

struct Published {
  std::string name;
  std::string names;
  std::string checksum;
  std::vector<Resource> addresses;
};

/// The path of a file that comes with the program, such as "cfg/yolov4.cfg".
std::string own_file(const std::string& file) {
  std::string places;
  // Installed, as a program and as a library; in a build tree; in the Python package.
  for (const char* way : {DETECTOR_DATA_FROM_PROGRAM, DETECTOR_DATA_FROM_LIBRARY, "../share/detector", ""}) {
    const std::filesystem::path folder = (std::filesystem::path(own_folder()) / way / "").lexically_normal();
    if (darknet::path_exists(folder / file)) return folder / file;
    const std::string place = concat('"', folder.string(), '"');
    if (places.find(place) == std::string::npos) places += (places.empty() ? "" : " or ") + place;
  }
  throw Error(concat("this installation of detector is incomplete: there is no ", file, " in ", places),
              "install it again, or name the model's own files");
}

std::vector<Published> published_models() {
  const std::string path = own_file("cfg/published.txt");
  const std::string text = darknet::read_text(path);
  std::vector<Published> models;
  for (darknet::Lines line(text); line.next();) {
    if (line.text().empty() || line.text().front() == '#') continue;
    Published& model = models.emplace_back();
    std::istringstream words{std::string(line.text())};
    words >> model.name >> model.names >> model.checksum;
    for (std::string url; words >> url;) model.addresses.push_back({url});
    if (model.addresses.empty()) {
      throw Error({path, line.number()}, "the line has fewer than 4 words",
                  "give a name, a names file, a checksum and one or more addresses");
    }
    model.checksum = lower_case(model.checksum);
  }
  return models;
}

Published find_published(const std::string& name) {
  std::string known = kBuiltInModel;
  for (const Published& model : published_models()) {
    if (lower_case(model.name) == lower_case(name)) return model;
    known += ", " + model.name;
  }
  throw Error("there is no model called " + darknet::quote(name),
              "choose from " + known + ", or give an .onnx file or hf:OWNER/REPOSITORY/FILE");
}

std::string in_cache(const std::string& name, const std::string& file) {
  const std::string folder = cache_folder("models");
  if (folder.empty()) throw Error("there is no cache to hold " + name, "set DETECTOR_CACHE_DIR to a folder");
  return concat(folder, "/", file);
}

std::string cache_path(const Published& model) {
  return in_cache(model.name, model.name + (is_model_file(model.addresses.front().url) ? ".onnx" : ".weights"));
}

std::string require_pulled(const std::string& name, const std::string& path) {
  if (darknet::path_exists(path)) return path;
  throw Error({path}, "this model has not been downloaded",
              concat("run `detector pull ", name, "`, or detector.pull(\"", name, "\") in Python"));
}

bool is_built_in(const std::string& name) { return lower_case(name) == kBuiltInModel; }

ModelFiles files_of(const std::string& name) {
  if (is_built_in(name)) {
    return {own_file("weights/builtin.cfg"), own_file("weights/builtin.weights16"), own_file("weights/builtin.names")};
  }
  const Published model = find_published(name);
  const std::string path = require_pulled(model.name, cache_path(model));
  const std::string names = model.names == "-" ? "" : own_file(model.names);
  return is_model_file(path) ? ModelFiles{path, "", names}
                             : ModelFiles{own_file("cfg/" + model.name + ".cfg"), path, names};
}

// Whoever gives the names of another model has forgotten to give that model, and would get wrong labels.
void check_names(const std::string& model, const std::string& own_path, const std::string& path, const LogSink& log) {
  const std::vector<std::string> own = darknet::read_names(own_path, {});
  const std::vector<std::string> given = darknet::read_names(path, {});
  const std::string subject = is_built_in(model) ? "the built-in model" : model;
  if (given.size() != own.size()) {
    throw Error({path}, concat("it names ", given.size(), " classes, but ", subject, " has ", own.size()),
                "also name the .cfg and .weights files that go with it, or leave it out");
  }
  for (std::size_t id = 0; id < own.size(); ++id) {
    if (given[id] == own[id] || std::find(own.begin(), own.end(), given[id]) == own.end()) continue;
    return warn(log, {path},
                concat("class ", id, " is called ", darknet::quote(given[id]), ", but in ", subject, " it is ",
                       darknet::quote(own[id])),
                "keep to the order of " + own_path);
  }
}

}  // namespace

std::vector<std::string> model_names() {
  std::vector<std::string> names = {kBuiltInModel};
  for (const Published& model : published_models()) names.push_back(model.name);
  return names;
}

bool is_model_file(const std::string& word) {
  return lower_case(std::filesystem::path(word).extension().native()) == ".onnx" || other_format(word) != nullptr;
}

ModelFiles named_model(const std::string& name, const std::string& names, const LogSink& log) {
  refuse_other_formats(name);
  if (is_model_file(name)) return {pulled_file(name), "", names};
  if (is_hub_name(name)) throw Error({name}, "this is no .onnx file", "name one, or give a .cfg file and its .weights");
  ModelFiles files = files_of(name);
  if (names.empty()) return files;
  if (!files.names.empty()) check_names(name, files.names, names, log);
  files.names = names;
  return files;
}

std::string pulled_file(const std::string& word) {
  return is_hub_name(word) ? require_pulled(word, in_cache(word, hub_cache_path(word))) : word;
}

ModelFiles given_or_built_in(const ModelFiles& files, const LogSink& log) {
  return files.cfg.empty() && files.weights.empty() ? named_model(kBuiltInModel, files.names, log) : files;
}

std::string pull_model(const std::string& name, const TransferProgress& progress, const LogSink& log) {
  if (is_built_in(name)) return files_of(name).weights;
  if (is_hub_name(name)) {
    std::string path = in_cache(name, hub_cache_path(name));
    pull_from_hub(name, path, progress, log);
    return path;
  }
  const Published model = find_published(name);
  std::string path = cache_path(model);
  download(model.addresses, model.checksum, path, progress, log);
  return path;
}

}  // namespace detector
