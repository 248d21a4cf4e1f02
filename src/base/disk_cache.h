// Results of measurements, kept between runs. Whatever is wrong with the cache costs time only.
//
// It lives in $DETECTOR_CACHE_DIR, else $XDG_CACHE_HOME/detector, else ~/.cache/detector; DETECTOR_CACHE_DIR=off
// turns it off. An entry is one checksummed file, written by rename, so processes need no lock. `kind` names a
// subfolder, and carries a version that changes whenever the meaning of its values does.
#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace detector {

/// Empty if there is no cache. It may not exist yet.
std::string cache_folder(const std::string& kind);

/// With a `lifetime`, an entry that was written longer ago counts as missing.
std::optional<std::string> read_cache(const std::string& kind, const std::string& key,
                                      std::optional<std::chrono::seconds> lifetime = std::nullopt);
void write_cache(const std::string& kind, const std::string& key, const std::string& value);

}  // namespace detector
