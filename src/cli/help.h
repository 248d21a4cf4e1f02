// The texts of --help and --version, and what is made from them: the man page and the shells' completion.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/flags.h"

namespace detector::cli {

struct HelpPage {
  Command command;
  const char* summary;
  const char* usage;
  const char* details;
  const char* examples;
};

constexpr const char* kGeneralRules =
    "Files are told apart by extension; DATA is a .data or .names file. Flags take one dash or two, anywhere.\n"
    "MODEL is an .onnx file, a .cfg file with its .weights, or -model NAME after `detector pull NAME`.\n"
    "Without one, the built-in model runs, which knows the 20 classes of PASCAL VOC.\n";

std::vector<HelpPage> help_pages();

/// The command's flags that have a help text.
std::vector<Flag> listed_flags(Command command);

/// Command::none gives the overview.
std::string help_text(Command command);

std::string version_text();

/// detector(1), in roff.
std::string manual_page();

/// `shell` is "bash" or "zsh". Throws UsageError.
std::string completion_script(const std::string& shell);

}  // namespace detector::cli
