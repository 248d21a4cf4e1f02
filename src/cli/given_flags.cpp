#include "cli/given_flags.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "darknet/text_file.h"

namespace detector::cli {
namespace {

// Ultralytics' names for our flags.
constexpr std::pair<const char*, const char*> kUltralyticsFlags[] = {
    {"conf", "thresh"}, {"iou", "nms"}, {"imgsz", "size"}, {"max_det", "max_boxes"}};

}  // namespace

std::string flag_name(const std::string& word) {
  if (word.size() < 2 || word[0] != '-') return "";
  const std::size_t start = word[1] == '-' ? 2 : 1;
  return word.substr(start, word.find('=') - start);
}

const Flag* find_flag(std::string_view name, Command command) {
  const Flag* first = nullptr;
  for (const Flag& flag : all_flags()) {
    if (flag.name != name) continue;
    if ((flag.commands & only(command)) != 0) return &flag;
    if (first == nullptr) first = &flag;
  }
  return first;
}

void fail_unknown_flag(const std::string& word, Command command) {
  const std::string cause = "there is no flag " + darknet::quote(word.substr(0, word.find('=')));
  const CommandSet wanted = command == Command::none ? ~CommandSet() : only(command);
  std::vector<std::string> names;
  for (const Flag& flag : all_flags()) {
    if ((flag.commands & wanted) == 0) continue;
    names.push_back(concat("-", flag.name));
    for (const auto& [theirs, ours] : kUltralyticsFlags) {
      if (flag_name(word) == theirs && flag.name == ours) throw UsageError(cause, concat("did you mean -", ours, "?"));
    }
  }
  const std::string help = command == Command::none
                               ? "detector --help lists the flags"
                               : concat("detector ", command_name(command), " --help lists its flags");
  throw UsageError(cause, suggest("-" + flag_name(word), names, help));
}

void apply_flag(const GivenFlag& given, Draft& draft) {
  const Flag& flag = *find_flag(given.name, draft.command);
  const std::string& name = given.value.flag;
  const char* command = command_name(draft.command);
  if (flag.origin == FlagOrigin::absent) {
    throw UsageError(name + " is not part of this program", std::string(flag.help));
  }
  if ((flag.commands & only(draft.command)) != 0) {
    flag.apply(draft, given.value);
  } else if (flag.origin == FlagOrigin::darknet) {
    warn(draft.model.log, {}, concat(name, " has no effect on ", command),
         flag.commands == 0 ? std::string(flag.help) : "");
  } else {
    throw UsageError(concat(command, " has no flag ", name), concat("detector ", command, " --help lists its flags"));
  }
}

}  // namespace detector::cli
