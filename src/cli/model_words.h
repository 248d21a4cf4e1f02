// Telling apart the several models on the command line of `serve`.
#pragma once

#include <string>
#include <vector>

namespace detector::cli {

struct ModelWords {
  std::string name;                ///< As requests will call it.
  std::vector<std::string> files;  ///< As `test` would take them.
  std::string pulled;              ///< The value of its -model, if it has one.
};

/// `files` are the words that are no flags, and `pulled` the values of -model. Either may start with NAME=. A .data or
/// .names file goes with the model that follows it. Without any, the result is the built-in model. Throws UsageError.
std::vector<ModelWords> split_models(const std::vector<std::string>& files, const std::vector<std::string>& pulled);

}  // namespace detector::cli
