// Keeps outputs from replacing inputs.
#pragma once

#include <string>

#include "cli/arguments.h"
#include "cli/pictures/scratch.h"

namespace detector::cli {

/// Knows files by identity, so that links and other spellings of a path do not get past it.
class OutputGuard {
 public:
  /// Protects the model's files, those that a .data file names, and `arguments.inputs`.
  explicit OutputGuard(const Arguments& arguments);

  /// What is not a regular file, such as a URL, needs no protection and is passed over.
  void protect(const std::string& input);

  bool is_input(const std::string& path) const;

  /// Throws an Error if writing `output` would replace an input.
  void check(const std::string& output) const;

 private:
  ScratchMap inputs_;  // Paths by device and inode.
};

}  // namespace detector::cli
