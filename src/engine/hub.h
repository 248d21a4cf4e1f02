// Files on Hugging Face, which go by hf:OWNER/REPOSITORY[@REVISION]/FILE. These functions throw Error.
#pragma once

#include <string>

#include "base/https.h"
#include "detector/error.h"

namespace detector {

/// Whether the word starts with "hf:", and no file has just that name.
bool is_hub_name(const std::string& word);

/// Where the file belongs, relative to the cache's folder of models. A repository's folders are kept, so that an ONNX
/// file finds its external weights beside it.
std::string hub_cache_path(const std::string& name);

/// Makes `path` that file, as HF_ENDPOINT or else huggingface.co has it now. HF_TOKEN opens private repositories.
void pull_from_hub(const std::string& name, const std::string& path, const TransferProgress& progress,
                   const LogSink& log);

}  // namespace detector
