#include "cli/arguments.h"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cli/config_flags.h"
#include "cli/console.h"
#include "cli/file_words.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "detector/system.h"
#include "engine/readers.h"
#include "io/passwords.h"

namespace detector::cli {
namespace {

using io::masked;

constexpr std::pair<const char*, Command> kCommands[] = {
    {"test", Command::test},       {"detect", Command::test},        {"demo", Command::demo},
    {"map", Command::map},         {"valid", Command::valid},        {"recall", Command::recall},
    {"bench", Command::bench},     {"dump", Command::dump},          {"calc_anchors", Command::calc_anchors},
    {"devices", Command::devices}, {"selftest", Command::selftest},  {"train", Command::train},
    {"pull", Command::pull},       {"export", Command::export_onnx}, {"serve", Command::serve}};

// Ultralytics' names for our commands.
constexpr std::pair<const char*, const char*> kOtherCommands[] = {
    {"predict", "use test for pictures, or demo for video"},
    {"track", "use demo with -track"},
    {"val", "use map"},
    {"benchmark", "use bench"}};

struct SortedWords {
  std::vector<GivenFlag> flags;
  Words others;
};

bool is_layer_list(const std::string& word) {
  return !word.empty() && word.find_first_not_of("0123456789,- ") == std::string::npos && word != "--";
}

// For advice on a word that stops the sorting.
Command command_among(const Words& words) {
  for (const std::string& word : words) {
    for (const auto& [name, command] : kCommands) {
      if (word == name) return command;
    }
  }
  return Command::none;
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
    if (flag == nullptr) fail_unknown_flag(masked(*word), command_among(words));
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
  for (const auto& [name, advice] : kOtherCommands) {
    if (word == name) throw UsageError("there is no command " + word, advice);
  }
  const bool file = word.find_first_of("./") != std::string::npos;
  throw UsageError("there is no command " + darknet::quote(word),
                   file ? "put a command before the files, such as test or demo"
                        : suggest(word, names, "detector --help lists the commands"));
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
