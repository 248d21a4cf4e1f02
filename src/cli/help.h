// The texts of --help and --version.
#pragma once

#include <string>

#include "cli/arguments.h"

namespace detector::cli {

/// Command::none gives the overview.
std::string help_text(Command command);

std::string version_text();

}  // namespace detector::cli
