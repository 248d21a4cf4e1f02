#include "base/disk_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstddef>
#include <ctime>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"

namespace detector {
namespace {

// The largest entries are a GPU's compiled programs, of some megabytes.
constexpr std::size_t kMaxEntryBytes = std::size_t{256} << 20;

std::string entry_path(const std::string& folder, const std::string& key) {
  return folder + "/" + Hash().add(key).hex();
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

std::optional<std::string> read_cache(const std::string& kind, const std::string& key,
                                      std::optional<std::chrono::seconds> lifetime) {
  const std::string folder = cache_folder(kind);
  if (folder.empty()) return std::nullopt;
  const std::string path = entry_path(folder, key);
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  // An entry from the future means that the clock was wrong, then or now.
  const std::chrono::seconds age(std::time(nullptr) - status.st_mtime);
  if (lifetime && std::chrono::abs(age) > *lifetime) return std::nullopt;
  try {
    const std::string entry = read_file(path, kMaxEntryBytes);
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
    const std::string path = entry_path(folder, key);
    // write_file respects what a user has put in its way: a pipe, or a file that it may not write to.
    struct stat status {};
    if (lstat(path.c_str(), &status) == 0 && (!S_ISREG(status.st_mode) || access(path.c_str(), W_OK) != 0)) {
      unlink(path.c_str());
    }
    write_file(path, checksum_line(key, value) + value);
  } catch (const Error&) {
    return;  // The next run measures again.
  }
}

}  // namespace detector
