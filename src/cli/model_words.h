// Telling apart the several models on the command line of `serve`.
#pragma once

#include <string>
#include <vector>

namespace detector::cli {

struct ModelWords {
  std::string name;                ///< As requests will call it.
  std::vector<std::string> files;  ///< As `test` would take them.
  std::string pulled;              ///< Its name for -model, if it goes by one.
};

/// A word may start with NAME=. A .data or .names file goes with the model that follows it. Without any model, the
/// result is the built-in one. Throws UsageError.
std::vector<ModelWords> split_models(const std::vector<std::string>& words);

}  // namespace detector::cli
