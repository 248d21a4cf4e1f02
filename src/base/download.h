// Fetching a file, and checking it.
#pragma once

#include <string>
#include <vector>

#include "base/https.h"
#include "detector/error.h"

namespace detector {

/// Makes `path` the file with that SHA-1 or SHA-256, unless it already is. It appears whole or not at all: the bytes
/// gather in `path`.part, from which a later call goes on. Without a checksum nothing on the disk can be trusted, so
/// the whole file is fetched. Where a server fails, the next of the `addresses` is tried, with a warning. Throws Error,
/// and what `progress` throws.
void download(const std::vector<Resource>& addresses, const std::string& checksum, const std::string& path,
              const TransferProgress& progress, const LogSink& log);

}  // namespace detector
