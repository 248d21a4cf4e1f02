#include "base/disk_cache.h"

#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/limits.h"

namespace detector {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string checksum_line(const std::string& key, const std::string& value) {
  return Hash().add(key).add(value).hex() + "\n";
}

}  // namespace

std::string cache_folder(const std::string& kind) {
  if (const std::string chosen = environment("DETECTOR_CACHE_DIR"); !chosen.empty()) {
    return chosen == "off" ? "" : chosen + "/" + kind;
  }
  if (const std::string caches = environment("XDG_CACHE_HOME"); !caches.empty()) return caches + "/detector/" + kind;
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/detector/" + kind;
}

std::optional<std::string> read_cache(const std::string& kind, const std::string& key) {
  const std::string folder = cache_folder(kind);
  if (folder.empty()) return std::nullopt;
  try {
    const std::string entry = read_file(folder + "/" + Hash().add(key).hex(), kMaxTextFileBytes);
    std::string value = entry.substr(entry.find('\n') + 1);
    if (entry == checksum_line(key, value) + value) return value;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_cache(const std::string& kind, const std::string& key, const std::string& value) {
  const std::string folder = cache_folder(kind);
  if (folder.empty()) return;
  try {
    make_folder(folder);
    write_file(folder + "/" + Hash().add(key).hex(), checksum_line(key, value) + value);
  } catch (const Error&) {
    return;  // The next run measures again.
  }
}

}  // namespace detector
