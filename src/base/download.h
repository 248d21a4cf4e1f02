// Fetching a file whose checksum is known.
#pragma once

#include <string>

#include "base/https.h"
#include "detector/error.h"

namespace detector {

/// Makes `path` the file with that SHA-1, unless it already is. It appears whole or not at all: the bytes gather in
/// `path`.part, from which a later call goes on. Throws Error, and what `progress` throws.
void download(const std::string& url, const std::string& sha1, const std::string& path,
              const TransferProgress& progress, const LogSink& log);

}  // namespace detector
