// The completion scripts for bash and zsh, from the help pages and the table of flags.
#include <algorithm>
#include <cctype>
#include <sstream>
#include <string_view>

#include "base/joined.h"
#include "base/text.h"
#include "cli/help.h"
#include "engine/catalog.h"

namespace detector::cli {
namespace {

/// What a word of the command line may be.
struct Candidates {
  std::string words;  ///< Separated by blanks.
  bool files = false;
  bool folders = false;
};

bool accepts(const Flag& flag, const std::string& word) {
  try {
    Draft draft;
    flag.apply(draft, {std::string(flag.name), word});
    return true;
  } catch (const Error&) {
    return false;
  }
}

// The words of its help that the flag's own parser accepts, unless it would accept any word.
std::string choices_of(const Flag& flag) {
  if (accepts(flag, "no_such_choice")) return "";
  std::string help = concat(flag.value, " ", flag.help);
  const auto separates = [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; };
  std::replace_if(help.begin(), help.end(), separates, ' ');
  std::vector<std::string> choices;
  std::istringstream words(help);
  for (std::string word; words >> word;) {
    const bool known = std::find(choices.begin(), choices.end(), word) != choices.end();
    if (!known && word.front() >= 'a' && accepts(flag, word)) choices.push_back(word);
  }
  return joined(choices, " ");
}

Candidates values_of(const Flag& flag) {
  if (flag.name == "model") return {joined(model_names(), " "), true};
  if (flag.value == "FILE" || flag.name == "font") return {"", true};
  if (flag.value == "DIR") return {"", false, true};
  return {choices_of(flag)};
}

Candidates operands_of(const HelpPage& page) {
  if (page.command != Command::pull) return {"", *page.usage != 0};
  std::vector<std::string> names = model_names();
  names.erase(std::remove(names.begin(), names.end(), kBuiltInModel), names.end());
  return {joined(names, " ")};
}

// As a pattern of the shells' `case`.
std::string spellings(Command command) { return command == Command::test ? "test|detect" : command_name(command); }

std::string bash_assignments(const Candidates& candidates) {
  const char* paths = candidates.folders ? "dirnames" : "";
  return concat("words='", candidates.words, "' paths=", candidates.files ? "default" : paths);
}

std::string bash_script() {
  std::string commands;
  std::string flags;
  for (const HelpPage& page : help_pages()) {
    commands += concat(command_name(page.command), " ");
    std::string names;
    std::string cases;
    for (const Flag& flag : listed_flags(page.command)) {
      names += concat("-", flag.name, " ");
      if (!flag.value.empty())
        cases += concat("        -", flag.name, ") ", bash_assignments(values_of(flag)), " ;;\n");
    }
    flags += concat("    ", spellings(page.command), ")\n      flags='", names, "--help'\n      case $previous in\n",
                    cases, "        *) ", bash_assignments(operands_of(page)), " ;;\n      esac ;;\n");
  }
  return concat(R"(# Made by `detector completion bash`.
_detector() {
  local current=$2 previous=$3 command='' flags='' words='' paths=''
  # bash splits -flag=value into three words.
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  previous=${previous/#--/-}
  ((COMP_CWORD < 2)) || command=${COMP_WORDS[1]}
  case $command in
    '') flags='--help --version' words=')",
                commands, R"(completion manual' ;;
    completion) words='bash zsh' ;;
    manual) ;;
)",
                flags, R"(    *) paths=default ;;
  esac
  if [[ $current == -* ]]; then
    words=$flags paths=''
    [[ $current != --* ]] || { words=" ${flags//--/-}" && words=${words// -/ --}; }
  fi
  local IFS=$' \n'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  # Where no word fits, bash itself offers the paths, and quotes them.
  [[ -z $paths ]] || compopt -o "$paths"
}
complete -F _detector detector
)");
}

// For a description inside single quotes, in a specification of _arguments or _describe.
std::string zsh_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("[]:\\").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return escaped;
}

std::string zsh_action(const Candidates& candidates) {
  if (candidates.folders) return "_files -/";
  if (candidates.words.empty()) return candidates.files ? "_files" : " ";
  return candidates.files ? concat("{compadd ", candidates.words, "; _files}") : concat("(", candidates.words, ")");
}

std::string zsh_script() {
  std::string commands;
  std::string cases;
  for (const HelpPage& page : help_pages()) {
    commands += concat("    '", command_name(page.command), ":", zsh_escaped(page.summary), "'\n");
    cases += concat("    ", spellings(page.command), ") _arguments -S '--help[List the flags]' \\\n");
    for (const Flag& flag : listed_flags(page.command)) {
      const std::string help = concat("[", zsh_escaped(flag.help), "]");
      const std::string rest =
          flag.value.empty() ? help : concat("=", help, ":", zsh_escaped(flag.value), ":", zsh_action(values_of(flag)));
      cases += concat("      '*-", flag.name, rest, "' \\\n");
    }
    cases += concat("      '*:argument:", zsh_action(operands_of(page)), "' ;;\n");
  }
  return concat(R"(#compdef detector
# Made by `detector completion zsh`.
_detector() {
  local -a commands=(
)",
                commands, R"(    'completion:Print the completion script for bash or zsh'
    'manual:Print the man page'
  )
  if ((CURRENT == 2)); then
    if [[ $PREFIX == -* ]]; then compadd -- --help --version; else _describe command commands; fi
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
    completion) _arguments ':shell:(bash zsh)' ;;
    manual) ;;
)",
                cases, R"(    *) _files ;;
  esac
}
# zsh runs this file as the function itself if it lies in $fpath; otherwise it has been sourced.
if [[ $funcstack[1] == _detector ]]; then _detector "$@"; else compdef _detector detector; fi
)");
}

}  // namespace

std::string completion_script(const std::string& shell) {
  if (shell == "bash") return bash_script();
  if (shell == "zsh") return zsh_script();
  throw UsageError("completion needs the name of a shell",
                   "give bash or zsh, as in `source <(detector completion bash)`");
}

}  // namespace detector::cli
