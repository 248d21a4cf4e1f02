#include "cli/arguments.h"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cli/config_flags.h"
#include "cli/console.h"
#include "cli/model_words.h"
#include "darknet/names.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "detector/system.h"
#include "engine/catalog.h"
#include "engine/readers.h"
#include "io/folders.h"
#include "io/inputs.h"
#include "io/passwords.h"

namespace detector::cli {
namespace {

using io::masked;
using Words = std::vector<std::string>;

constexpr std::pair<const char*, Command> kCommands[] = {
    {"test", Command::test},       {"detect", Command::test},        {"demo", Command::demo},
    {"map", Command::map},         {"valid", Command::valid},        {"recall", Command::recall},
    {"bench", Command::bench},     {"dump", Command::dump},          {"calc_anchors", Command::calc_anchors},
    {"devices", Command::devices}, {"selftest", Command::selftest},  {"train", Command::train},
    {"pull", Command::pull},       {"export", Command::export_onnx}, {"serve", Command::serve}};

struct SortedWords {
  std::vector<GivenFlag> flags;
  Words others;
};

bool is_layer_list(const std::string& word) {
  return !word.empty() && word.find_first_not_of("0123456789,- ") == std::string::npos && word != "--";
}

SortedWords sort_words(const Words& words) {
  SortedWords sorted;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      sorted.others.insert(sorted.others.end(), word + 1, words.end());
      break;
    }
    // Web pages and word processors turn the dash of a flag into a longer one.
    if ((word->rfind("\u2013", 0) == 0 || word->rfind("\u2014", 0) == 0) && !darknet::path_exists(*word)) {
      throw UsageError(darknet::quote(masked(*word)) + " starts with a long dash", "type a plain - instead");
    }
    if (word->size() < 2 || word->front() != '-') {
      sorted.others.push_back(*word);
      continue;
    }
    const std::string name = flag_name(*word);
    const Flag* flag = find_flag(name, Command::none);
    if (flag == nullptr) fail_unknown_flag(masked(*word));
    const bool optional_value = name == "layers";
    const bool has_next = word + 1 != words.end() && find_flag(flag_name(word[1]), Command::none) == nullptr;
    FlagValue value = {"-" + name, ""};
    if (const std::size_t equals = word->find('='); equals != std::string::npos) {
      if (flag->value.empty() && !optional_value) throw UsageError(value.flag + " takes no value", "give it alone");
      value.text = masked(word->substr(equals + 1));
    } else if (has_next && (optional_value ? is_layer_list(word[1]) : !flag->value.empty())) {
      value.text = masked(*++word);
    }
    if (value.text.empty() && !flag->value.empty()) {
      throw UsageError(value.flag + " needs a value", concat("give ", value.flag, " ", flag->value));
    }
    // `serve` takes several models, and their order counts.
    const bool served = name == "model" && !sorted.others.empty() && sorted.others.front() == "serve";
    served ? sorted.others.push_back(value.text) : sorted.flags.push_back({name, value});
  }
  return sorted;
}

Command command_called(const std::string& word) {
  Words names;
  for (const auto& [name, command] : kCommands) {
    if (word == name) return command;
    names.emplace_back(name);
  }
  const bool file = word.find_first_of("./") != std::string::npos;
  throw UsageError("there is no command " + darknet::quote(word),
                   file ? "put a command before the files, such as test or demo"
                        : suggest(word, names, "detector --help lists the commands"));
}

void refuse_yaml(const std::string& word) {
  try {
    darknet::refuse_yaml(word);
  } catch (const Error& error) {
    throw Error(error.what(), "if it holds flags or sources, put -config before it");
  }
}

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

void apply_gpu_index(int index, ModelOptions& model) {
  if (index < 0 && model.device == "auto") model.device = "cpu";
  // As in Darknet, a build without a GPU ignores the index; and 0 leaves `auto` free to fall back.
  if (model.device == "auto" && index > 0 && build_info().gpu) model.device = "cuda";
  const std::string kind = model.device.substr(0, model.device.find(':'));
  if (kind != "cuda" && kind != "opencl") return;
  if (index >= 0 && model.device == kind) model.device = concat(kind, ":", index);
  if (model.device != concat(kind, ":", index)) {
    throw UsageError(concat(index < 0 ? "-nogpu or -i " : "-i ", index, " contradicts -device ", model.device),
                     "give only one of them");
  }
}

// `detect` takes its names from Darknet's cfg/coco.data.
std::string coco_data_near(const std::string& cfg) {
  for (const std::string& path : {std::string("cfg/coco.data"), cfg.substr(0, cfg.rfind('/') + 1) + "coco.data"}) {
    if (darknet::path_exists(path)) return path;
  }
  return "";
}

bool scores_a_dataset(Command command) {
  return command == Command::map || command == Command::valid || command == Command::recall;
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
  const bool has_pictures =
      !draft.inputs.empty() || (!files.names.empty() && io::extension_of(files.names) != ".names");
  if (command == Command::calc_anchors) {
    require(has_pictures, "needs a .data file, or pictures with labels");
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
    require(has_pictures, "needs a .data file, or pictures");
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
  if (!scores_a_dataset(draft.command)) return false;
  if (draft.model_name.empty()) return !draft.files.cfg.empty() && is_onnx(draft.files);
  const ModelFiles own = named_model(draft.model_name, "", {});
  const auto count = [](const std::string& names) { return darknet::read_names(names, {}).size(); };
  return is_onnx(own) || (!draft.data.empty() && count(draft.data) != count(own.names));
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
  draft.data = files.names;
  draft.match_classes = model_keeps_its_names(draft);
  if (draft.match_classes) files.names.clear();
  if (!files.cfg.empty() || (find_flag("model", draft.command)->commands & only(draft.command)) == 0) return;
  const bool named = !draft.model_name.empty();
  files = named_model(named ? draft.model_name : kBuiltInModel, files.names, draft.model.log);
  if (named) return;
  inform(draft.model.log,
         "No model is named, so the built-in one runs; `detector pull yolox-s` fetches a good one with 80 classes");
}

// Whether the words or -model name a model, which then replaces that of a -config file.
bool names_a_model(const Words& words, Draft draft) {
  if (!draft.model_name.empty() || draft.command == Command::serve || draft.command == Command::pull) {
    return !draft.model_name.empty() || !words.empty();
  }
  assign_files(words, draft);
  return !draft.files.cfg.empty() || !draft.files.weights.empty();
}

// A -config file's words are all the model's, so none is taken for an input, or an input for one of them.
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

void check_unattended(const Draft& draft) {
  if (!draft.events.empty() && !draft.counts() && !any_counts(draft.sources)) {
    throw UsageError("-events has nothing to count", "add a -count_line or a -count_zone");
  }
  if (draft.segment_sec > 0 && draft.out_filename.empty()) {
    throw UsageError("-segment_sec has no video to cut", "name one with -out_filename");
  }
  if (draft.segment_sec == 0 && (draft.keep_segments > 0 || draft.keep_mb > 0)) {
    throw UsageError("-keep_segments and -keep_mb delete only segments", "give their length with -segment_sec");
  }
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

}  // namespace

const char* command_name(Command command) {
  for (const auto& [name, known] : kCommands) {
    if (known == command) return name;
  }
  return "detector";
}

Arguments parse_arguments(const std::vector<std::string>& words) {
  auto [flags, others] = sort_words(words);
  Draft draft;
  draft.model.log = stderr_log();
  const auto take = [&rest = others](const char* word) {
    const bool found = !rest.empty() && rest.front() == word;
    if (found) rest.erase(rest.begin());
    return found;
  };
  take("detector");  // As in "darknet detector test".
  draft.help = take("help");
  draft.version = take("version");
  for (const GivenFlag& flag : flags) {
    if (flag.name == "help" || flag.name == "h" || flag.name == "version") apply_flag(flag, draft);
  }
  const bool detect = !others.empty() && others.front() == "detect";
  if (!others.empty()) draft.command = command_called(masked(others.front()));
  if (draft.help || draft.version || draft.command == Command::train) return draft;
  if (others.empty()) throw UsageError("a command is missing", "detector --help lists the commands");

  const ConfigFlags config(flags, draft.command);
  if (config.quiet()) draft.model.log = silent_log();
  config.apply(draft);
  for (const GivenFlag& flag : flags) apply_flag(flag, draft);
  if (draft.model.letterbox && draft.model.fit == Fit::stretch) {
    throw UsageError("-letter_box contradicts -fit stretch", "give only one of them");
  }
  const Words typed(others.begin() + 1, others.end());
  const Words from_config = draft.config.empty() || names_a_model(typed, draft) ? Words() : config.apply_model(draft);
  if (draft.command == Command::serve) {
    config.apply_sources(draft);
    settle_served_models(typed.empty() ? from_config : typed, draft);
  } else {
    assign_files(typed, draft);
    assign_config_files(from_config, draft);
    config.apply_sources(draft);
    check_unattended(draft);
    settle_model(draft);
  }
  const bool darknet = !is_onnx(draft.files);
  if (darknet && detect && draft.files.names.empty()) draft.files.names = coco_data_near(draft.files.cfg);
  if (draft.gpu_index) apply_gpu_index(*draft.gpu_index, draft.model);
  draft.detect.threshold = draft.thresh.general.value_or(darknet && detect ? 0.24F : kModelDefault);
  draft.detect.nms = draft.nms.value_or(darknet && draft.command == Command::valid ? 0.6F : kModelDefault);
  return draft;
}

}  // namespace detector::cli
