#include "io/backups.h"

#include <filesystem>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "io/file_identity.h"

namespace detector::io {

namespace fs = std::filesystem;

namespace {

void link_or_copy(const std::string& file, const std::string& backup, const std::string& name_for_errors) {
  std::error_code failure;
  fs::create_hard_link(file, backup, failure);
  if (failure) fs::copy_file(file, backup, failure);  // A memory card's file system has no links.
  if (failure) fail_to_write(name_for_errors, failure.value());
}

}  // namespace

bool file_holds(const std::string& path, const std::string& bytes) {
  return RandomAccessFile(path).read_up_to(0, bytes.size() + 1) == bytes;
}

bool same_contents(const std::string& path, const std::string& other) {
  constexpr std::size_t kPieceBytes = 1 << 16;
  const RandomAccessFile a(path);
  const RandomAccessFile b(other);
  bool same = a.size() == b.size();
  for (std::size_t at = 0; same && at < a.size(); at += kPieceBytes) {
    same = a.read_up_to(at, kPieceBytes) == b.read_up_to(at, kPieceBytes);
  }
  return same;
}

std::string keep_aside(const std::string& path) {
  std::error_code ignored;
  for (int number = 1;; ++number) {
    std::string backup = number == 1 ? path + ".old" : concat(path, ".old-", number);
    if (!fs::exists(fs::symlink_status(backup, ignored))) {
      link_or_copy(resolved_path(path), backup, backup);
      return backup;
    }
    if (fs::is_regular_file(fs::symlink_status(backup, ignored)) && same_contents(backup, path)) return backup;
  }
}

Backups::~Backups() {
  try {
    std::string backup;
    std::error_code ignored;
    for (PathList::Reader reader(made_); reader.next(backup);) fs::remove(backup, ignored);
  } catch (const ScratchError&) {  // NOLINT(bugprone-empty-catch): a backup that stays does no harm.
  }
}

std::string Backups::backup_of(const std::string& file) const {
  const std::string name = Hash().add(fs::path(file).filename().native()).hex();
  return fs::path(file).replace_filename(concat(".detector-", run_, "-", name, ".old"));
}

void Backups::keep(const std::string& path) {
  std::error_code failure;
  if (!fs::is_regular_file(path, failure)) return;
  const std::string file = resolved_path(path);
  const std::string backup = backup_of(file);
  if (fs::exists(backup, failure)) return;
  made_.add(backup);
  link_or_copy(file, backup, path);
}

bool Backups::restore(const std::string& path) {
  if (made_.size() == 0) return false;
  const std::string file = resolved_path(path);
  const std::string backup = backup_of(file);
  std::error_code failure;
  if (!fs::exists(backup, failure)) return false;
  fs::rename(backup, file, failure);
  if (!failure) return true;
  made_ = PathList();  // So that the backup stays.
  throw Error({path}, "this input was replaced, and cannot be put back: " + failure.message(), "it is in " + backup);
}

}  // namespace detector::io
