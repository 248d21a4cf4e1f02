#include "cli/model_words.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "engine/catalog.h"
#include "io/inputs.h"
#include "io/usage_error.h"

namespace detector::cli {
namespace {

bool is_names_file(const std::string& word) {
  const std::string extension = io::extension_of(word);
  return extension == ".data" || extension == ".names";
}

/// As opposed to a file's. One that `pull` does not know is refused later, with those that it does.
bool is_model_name(const std::string& word) {
  const std::vector<std::string> names = model_names();
  return std::find(names.begin(), names.end(), lower_case(word)) != names.end() ||
         (!word.empty() && word.find_first_of("./") == std::string::npos && !darknet::path_exists(word));
}

/// Moves the NAME of NAME=FILE into the model, and returns the rest.
std::string take_name(const std::string& word, ModelWords& model) {
  const std::size_t equals = word.find_first_of("=/");
  if (equals == std::string::npos || equals == 0 || word[equals] != '=' || darknet::path_exists(word)) return word;
  if (!model.name.empty())
    throw io::UsageError(concat("a model is given two names: ", model.name, " and ", word), "leave out one");
  model.name = word.substr(0, equals);
  return word.substr(equals + 1);
}

/// Darknet's users keep one .cfg for many trainings, so the weights name the model.
std::string default_name(const ModelWords& model) {
  if (!model.pulled.empty()) return model.pulled;
  const auto telling = std::find_if(model.files.begin(), model.files.end(), [](const std::string& word) {
    return !is_names_file(word) && io::extension_of(word) != ".cfg";
  });
  return telling == model.files.end() ? kBuiltInModel : io::stem_of(*telling);
}

void name_models(std::vector<ModelWords>& models) {
  std::set<std::string> taken;
  for (ModelWords& model : models) {
    if (model.name.empty()) model.name = default_name(model);
    const std::string key = lower_case(model.name);
    if (key != "list" && taken.insert(key).second) continue;
    throw io::UsageError(key == "list" ? "a model cannot be called list, which is a route of the DeepStack protocol"
                                       : "two models would be called " + darknet::quote(model.name),
                         "give it another name, as in gate=best.onnx");
  }
}

}  // namespace

std::vector<ModelWords> split_models(const std::vector<std::string>& words) {
  std::vector<ModelWords> models;
  ModelWords open;
  int parts = 0;
  for (const std::string& word : words) {
    const std::string file = take_name(word, open);
    if (parts == 0 && is_model_name(file)) {
      open.pulled = file;
    } else {
      open.files.push_back(file);
      parts += is_names_file(file) ? 0 : 1;
      if (parts < 2 && !is_model_file(file)) continue;
    }
    models.push_back(std::exchange(open, {}));
    parts = 0;
  }
  if (parts > 0) models.push_back(std::exchange(open, {}));  // It is refused later, for the file that it lacks.
  if (models.empty()) models.push_back(std::exchange(open, {}));
  if (!open.files.empty() && models.size() > 1)
    throw io::UsageError("it is unclear which model " + open.files[0] + " belongs to", "put it before its model");
  models.back().files.insert(models.back().files.end(), open.files.begin(), open.files.end());
  name_models(models);
  return models;
}

}  // namespace detector::cli
