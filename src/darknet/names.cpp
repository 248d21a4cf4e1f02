#include "darknet/names.h"

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "darknet/data_file.h"
#include "darknet/text_file.h"
#include "darknet/utf8.h"

namespace detector::darknet {
namespace {

struct NamesFile {
  std::string path;
  std::vector<std::string> names;
};

std::string extension_of(const std::string& path) {
  return lower_case(path.substr(std::min(path.rfind('.'), path.size())));
}

std::string locate_names(const std::string& path, const LogSink& log) {
  if (extension_of(path) != ".data") return path;
  const DataFile data = read_data_file(path, log);
  if (data.names.empty()) throw Error({path}, "there is no `names` key", "add a line such as names=data/obj.names");
  return data.names;
}

NamesFile read_names_file(const std::string& names_or_data, const LogSink& log) {
  NamesFile file{locate_names(names_or_data, log), {}};
  refuse_yaml(file.path);
  std::string text = read_text(file.path);
  if (!is_utf8(text)) {
    warn(log, {file.path}, "the names are not UTF-8, so they are read as Windows-1252",
         "save the file as UTF-8 if they come out wrong");
    text = windows_1252_to_utf8(text);
  }
  bool warned_of_comment = false;
  for (Lines line(text); line.next();) {
    // "no. #2" and "C#" are names, so only a '#' that stands alone looks like a comment.
    const bool comment = (" " + std::string(line.text())).find(" # ") != std::string::npos;
    if (comment && !warned_of_comment) {
      warn(log, {file.path, line.number()},
           concat("a names file has no comments, so as in Darknet this class is called ", quote(line.text())),
           "remove the comment");
      warned_of_comment = true;
    }
    file.names.emplace_back(line.text());
  }
  while (!file.names.empty() && file.names.back().empty()) file.names.pop_back();
  if (file.names.empty()) throw Error({file.path}, "the file holds no names", "write one class name on each line");
  const auto blank = std::find(file.names.begin(), file.names.end(), "");
  if (blank != file.names.end()) {
    const auto id = static_cast<int>(blank - file.names.begin());
    warn(log, {file.path, id + 1}, concat("as in Darknet, this blank line counts as the name of class ", id),
         "remove it, or name the class");
  }
  return file;
}

}  // namespace

void refuse_yaml(const std::string& path) {
  if (extension_of(path) != ".yaml" && extension_of(path) != ".yml") return;
  throw Error({path}, "YAML files are not read for a model's names, but only as data sets, to score or to train on",
              "an ONNX model has its own names, and a Darknet model takes a .names file with one on each line");
}

std::vector<std::string> read_names(const std::string& path, const LogSink& log) {
  return read_names_file(path, log).names;
}

std::vector<std::string> class_names(const std::string& path, int classes, const LogSink& log) {
  const auto count = static_cast<std::size_t>(classes);
  NamesFile file = path.empty() ? NamesFile{} : read_names_file(path, log);
  if (!path.empty() && count > 0 && file.names.size() != count) {
    warn(log, {file.path}, concat("the number of names is ", file.names.size(), ", but classes=", classes),
         "use the names that the network was trained with");
  }
  file.names.resize(count);
  for (std::size_t id = 0; id < count; ++id) {
    if (file.names[id].empty()) file.names[id] = std::to_string(id);
  }
  return std::move(file.names);
}

}  // namespace detector::darknet
