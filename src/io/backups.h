// Undoing the replacement of files.
#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "io/path_list.h"

namespace detector::io {

/// Both throw Error.
bool file_holds(const std::string& path, const std::string& bytes);
bool same_contents(const std::string& path, const std::string& other);

/// Keeps a file's contents for good, as PATH.old or else PATH.old-2 and so on, unless one of those has them already.
/// Returns that name. Call it just before the file is replaced by renaming, as `write_file` does. Throws Error.
std::string keep_aside(const std::string& path);

/// Keeps the old contents of files under hidden names beside them, until it is destroyed. Methods throw Error.
class Backups {
 public:
  Backups() = default;
  Backups(const Backups&) = delete;
  Backups& operator=(const Backups&) = delete;
  ~Backups();

  /// Call it before `write_file` replaces the file. A path that leads to no regular file is passed over.
  void keep(const std::string& path);

  /// Puts the file back, under any spelling of its path. Returns false if it was not kept.
  bool restore(const std::string& path);

 private:
  std::string backup_of(const std::string& file) const;

  std::uint32_t run_ = std::random_device()();  // Sets these apart from the backups of other runs.
  PathList made_;
};

}  // namespace detector::io
