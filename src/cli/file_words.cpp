#include "cli/file_words.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cli/given_flags.h"
#include "cli/model_words.h"
#include "darknet/names.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "engine/catalog.h"
#include "engine/readers.h"
#include "io/config.h"
#include "io/dataset.h"
#include "io/folders.h"
#include "io/inputs.h"

namespace detector::cli {
namespace {

using io::masked;

bool scores_a_dataset(Command command) {
  return command == Command::map || command == Command::valid || command == Command::recall;
}

bool takes_a_dataset(Command command) { return scores_a_dataset(command) || command == Command::calc_anchors; }

void refuse_yaml(const std::string& word) {
  try {
    darknet::refuse_yaml(word);
  } catch (const Error& error) {
    throw Error(error.what(), "if it holds flags or sources, put -config before it");
  }
}

// Ultralytics' command line would otherwise be a list of files that are missing.
void refuse_setting(const std::string& word) {
  for (const char* key : {"model=", "source=", "data="}) {
    if (word.rfind(key, 0) != 0 || darknet::path_exists(word)) continue;
    throw UsageError("there is no file " + darknet::quote(word),
                     concat("leave out ", key, ", and give settings as flags"));
  }
}

void check_files(const Draft& draft) {
  const Command command = draft.command;
  const char* name = command_name(command);
  const auto require = [&](bool met, const std::string& cause) {
    if (!met) throw UsageError(concat(name, " ", cause), concat("detector ", name, " --help shows examples"));
  };
  const ModelFiles& files = draft.files;
  if (command == Command::devices || command == Command::selftest) {
    require(draft.inputs.empty() && (files.cfg + files.weights + files.names).empty(), "takes no files");
    return;
  }
  if (command == Command::pull) {
    std::string choices;
    for (const std::string& model : model_names()) choices += model == kBuiltInModel ? "" : " " + model;
    require(!draft.inputs.empty(), concat("needs one of the names", choices, ", or hf:OWNER/REPOSITORY/FILE"));
    return;
  }
  constexpr const char* kNeedsData =
      "needs a .data file, a data.yaml, a COCO .json file, or a folder of labelled pictures";
  const bool has_pictures = !draft.inputs.empty() || !draft.data.empty() ||
                            (!files.names.empty() && io::extension_of(files.names) != ".names");
  if (command == Command::calc_anchors) {
    require(has_pictures, kNeedsData);
    require(draft.width > 0 && draft.height > 0, "needs the network's size as -width W -height H");
    return;
  }
  if (is_model_file(files.cfg)) {
    require(draft.model_name.empty(), "takes either -model or " + files.cfg);
    require(files.weights.empty(), concat("takes no .weights file with ", files.cfg, ", which has its own weights"));
  } else if (!files.cfg.empty() || !files.weights.empty()) {
    require(draft.model_name.empty(), "takes either -model or a .cfg file and a .weights file");
    require(!files.cfg.empty(), "needs the .cfg file that goes with " + files.weights);
    require(!files.weights.empty(), "needs the .weights file that goes with " + files.cfg);
  }
  if (command == Command::test || command == Command::demo) {
    require(draft.ports.json_port <= 0 || draft.ports.json_port != draft.ports.mjpeg_port,
            "needs different numbers for -json_port and -mjpeg_port");
    require(!draft.resume || !draft.out.empty(), "needs -out FILE with -resume, as in the run that was stopped");
    if (!io::looks_like_media(draft.out)) return;
    throw UsageError("-out names a .json, .jsonl or .csv file, which " + darknet::quote(draft.out) + " is not",
                     command == Command::test ? "use -out_dir for pictures" : "use -out_filename for a video");
  }
  if (scores_a_dataset(command)) {
    require(has_pictures, kNeedsData);
  } else if (command == Command::serve) {
    require(draft.inputs.empty(), "takes only models, since its pictures come from its clients");
  } else if (command == Command::bench) {
    require(draft.inputs.empty(), "takes only an .onnx file, or a .cfg file and a .weights file");
    require(draft.model.output_layers.empty(), "takes -layers without numbers");
  } else if (command == Command::dump) {
    require(draft.inputs.size() == 1, "needs one picture");
    require(!draft.model.output_layers.empty(), "needs the layers' numbers as -layers a,b");
    require(!draft.out.empty(), "needs a folder as -out DIR");
  } else if (command == Command::export_onnx) {
    require(!draft.out.empty(), "needs the name of the file to write as -out model.onnx");
    require(draft.inputs.empty(), "takes only DATA, a .cfg file and a .weights file");
    require(!draft.layers || !draft.model.output_layers.empty(), "needs the layers' numbers as -layers a,b");
  }
}

// Whether DATA describes only the data set. Beside a Darknet model, a DATA with as many names is the model's too.
bool model_keeps_its_names(const Draft& draft) {
  if (draft.model_name.empty()) return !draft.files.cfg.empty() && is_onnx(draft.files);
  const ModelFiles own = named_model(draft.model_name, "", {});
  const auto count = [](const std::string& names) { return darknet::read_names(names, {}).size(); };
  return is_onnx(own) || count(draft.data) != count(own.names);
}

// Whether -model names a file that nothing but ONNX could be. A model's name comes before a file of that name.
bool is_unmarked_onnx(const std::string& word) {
  if (!darknet::path_exists(word) || io::is_folder(word) || io::file_kind(word) != io::FileKind::other) return false;
  const Words known = {".cfg", ".weights", ".weights16", ".data", ".names", ".yaml", ".yml"};
  if (is_model_file(word) || std::find(known.begin(), known.end(), io::extension_of(word)) != known.end()) return false;
  const Words names = model_names();
  return std::none_of(names.begin(), names.end(),
                      [&](const std::string& name) { return lower_case(name) == lower_case(word); });
}

void choose_model(Draft& draft) {
  ModelFiles& files = draft.files;
  if (is_unmarked_onnx(draft.model_name)) files.cfg = std::exchange(draft.model_name, "");
  refuse_other_formats(files.cfg);  // Before any input is opened.
  for (std::string* file : {&files.cfg, &files.weights, &files.names}) *file = pulled_file(*file);
  const bool names_serve_both = draft.data.empty() && !files.names.empty();
  if (names_serve_both) draft.data = files.names;
  draft.match_classes = scores_a_dataset(draft.command) && (!names_serve_both || model_keeps_its_names(draft));
  if (draft.match_classes && names_serve_both) files.names.clear();
  if (!files.cfg.empty() || (find_flag("model", draft.command)->commands & only(draft.command)) == 0) return;
  const bool named = !draft.model_name.empty();
  files = named_model(named ? draft.model_name : kBuiltInModel, files.names, draft.model.log);
  if (named) return;
  inform(draft.model.log,
         "No model is named, so the built-in one runs; `detector pull yolox-s` fetches a good one with 80 classes");
}

}  // namespace

// Extensions decide. A model file with an unusual one, such as yolo.backup, is known by its place in Darknet's order.
void assign_files(const Words& typed, Draft& draft) {
  const auto has = [&](const char* word) { return std::find(typed.begin(), typed.end(), word) != typed.end(); };
  if (has("!") && has("appsink")) throw UsageError("a GStreamer pipeline is in pieces", "put all of it in quotes");
  Words words(typed.size());
  std::transform(typed.begin(), typed.end(), words.begin(), masked);
  std::vector<std::string*> roles(words.size());
  ModelFiles& files = draft.files;
  if (draft.command == Command::pull) {  // Its words are names, whatever they end in.
    draft.inputs = words;
    return;
  }
  const auto assign = [&](std::size_t at, std::string& role) {
    if (!role.empty()) {
      throw UsageError(concat(role, " and ", words[at], " are files of the same kind"), "give only one of them");
    }
    role = words[at];
    roles[at] = &role;
  };
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (words[at].empty()) throw UsageError("a file name is empty", "check the variables on the command line");
    refuse_setting(words[at]);
    if (takes_a_dataset(draft.command) && io::is_dataset_file(words[at])) {
      assign(at, draft.data);
      continue;
    }
    refuse_yaml(words[at]);
    const std::string extension = io::extension_of(words[at]);
    const bool lacks_its_flag = draft.command == Command::export_onnx && draft.out.empty() && extension == ".onnx";
    if (extension == ".cfg" || (is_model_file(words[at]) && !lacks_its_flag)) assign(at, files.cfg);
    if (extension == ".weights" || extension == ".weights16") assign(at, files.weights);
    if (extension == ".data" || extension == ".names") assign(at, files.names);
  }
  const auto assign_beside = [&](const std::string& known, int step, std::string& role) {
    const auto found = std::find(roles.begin(), roles.end(), &known);
    const auto at = static_cast<std::size_t>(found - roles.begin() + step);
    if (found == roles.end() || !role.empty() || at >= words.size() || roles[at] != nullptr) return;
    const bool list = io::extension_of(words[at]) == ".txt" && &role == &files.weights;
    if (!list && !io::looks_like_media(words[at]) && !io::is_pattern(words[at])) assign(at, role);
  };
  const bool one_file = is_model_file(files.cfg);
  if (!one_file) assign_beside(files.cfg, 1, files.weights);
  assign_beside(files.weights, -1, files.cfg);
  // In `test list.txt model.onnx`, the first word is an input.
  if (!one_file || roles.back() == nullptr) assign_beside(files.cfg, -1, files.names);
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (roles[at] == nullptr) draft.inputs.push_back(draft.command == Command::demo ? typed[at] : words[at]);
  }
}

bool names_a_model(const Words& words, Draft draft) {
  if (!draft.model_name.empty() || draft.command == Command::serve || draft.command == Command::pull) {
    return !draft.model_name.empty() || !words.empty();
  }
  assign_files(words, draft);
  return !draft.files.cfg.empty() || !draft.files.weights.empty();
}

void assign_config_files(const Words& words, Draft& draft) {
  Draft own;
  own.command = draft.command;
  own.out = draft.out;
  assign_files(words, own);
  if (draft.command == Command::pull) {
    draft.inputs.insert(draft.inputs.end(), own.inputs.begin(), own.inputs.end());
  } else if (!own.inputs.empty()) {
    throw UsageError({draft.config}, darknet::quote(masked(own.inputs.front())) + " is not a model or one of its files",
                     "give a name that `detector pull` knows, an .onnx file, or a .cfg file and a .weights file");
  }
  if (!words.empty())
    draft.files = {own.files.cfg, own.files.weights, draft.files.names.empty() ? own.files.names : draft.files.names};
}

void settle_model(Draft& draft) {
  check_files(draft);
  choose_model(draft);
}

void settle_served_models(Words words, Draft& draft) {
  if (!draft.model_name.empty())
    words.insert(words.begin(), draft.model_name);  // From a config, or before the command.
  for (const ModelWords& model : split_models(words)) {
    Draft alone = draft;
    alone.model_name = model.pulled;
    assign_files(model.files, alone);
    settle_model(alone);
    draft.served.push_back({model.name, alone.files});
  }
}

}  // namespace detector::cli
