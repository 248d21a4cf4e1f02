// Models that go by a name: the built-in one, those of cfg/published.txt, and hf:OWNER/REPOSITORY/FILE on Hugging
// Face. These functions throw Error.
#pragma once

#include <string>
#include <vector>

#include "base/https.h"
#include "detector/model.h"

namespace detector {

constexpr const char* kBuiltInModel = "builtin";

/// The built-in model first.
std::vector<std::string> model_names();

/// Whether the word is named like a model in one file: ONNX, or a format that the engine refuses with advice.
bool is_model_file(const std::string& word);

/// `name` may also be such a file. Never downloads. `names` is the user's own .names or .data file, or empty; it must
/// have as many classes as the model.
ModelFiles named_model(const std::string& name, const std::string& names, const LogSink& log);

/// For an hf: name, the path of the file that has been pulled; any other word as it is.
std::string pulled_file(const std::string& word);

/// `files` as they are, unless they name neither a .cfg nor weights.
ModelFiles given_or_built_in(const ModelFiles& files, const LogSink& log);

/// Fetches the model's file into the user's cache, unless it is there, and returns its path.
std::string pull_model(const std::string& name, const TransferProgress& progress, const LogSink& log);

}  // namespace detector
