#include "base/download.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.h"
#include "base/files.h"
#include "base/sha.h"
#include "base/text.h"

namespace detector {
namespace {

bool is_sha1(const std::string& checksum) { return checksum.size() == kSha1Digits; }

/// The file's checksum of the kind that `expected` is.
std::string checksum_like(const std::string& expected, const std::string& path) {
  return is_sha1(expected) ? sha1_of_file(path) : sha256_of_file(path);
}

/// No other server would help.
class DiskError : public Error {
 public:
  using Error::Error;
};

/// Unlike an OutputFile, it outlives a failure.
class PartialFile {
 public:
  explicit PartialFile(const std::string& target)
      : target_(target),
        path_(target + ".part"),
        descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) fail();
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;  // Some file systems have no locks.
    close(descriptor_);
    throw Error({target}, "another process is downloading this file", "wait for it to finish");
  }
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile() {
    if (size() == 0) unlink(path_.c_str());
    close(descriptor_);
  }

  std::uint64_t size() const { return static_cast<std::uint64_t>(lseek(descriptor_, 0, SEEK_END)); }
  const std::string& path() const { return path_; }

  void append(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) fail();
      if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    }
  }

  void clear() {
    if (ftruncate(descriptor_, 0) != 0) fail();
  }

  void commit() {
    if (fsync(descriptor_) != 0 || std::rename(path_.c_str(), target_.c_str()) != 0) fail();
  }

 private:
  [[noreturn]] void fail() const {
    const int number = errno;
    throw DiskError({path_}, "cannot write the file: " + describe_errno(number),
                    "free some space, or set DETECTOR_CACHE_DIR to another folder");
  }

  std::string target_;
  std::string path_;
  int descriptor_;
};

/// Asks again for as long as each attempt gets further than all before it.
void fetch_rest(const Resource& resource, PartialFile& file, const TransferProgress& progress, const LogSink& log) {
  inform(log, "Downloading " + resource.url);
  const auto append = [&](std::string_view bytes) { file.append(bytes); };
  for (std::uint64_t furthest = file.size();; furthest = file.size()) {
    if (furthest > 0) inform(log, "Resuming after " + describe_bytes(static_cast<double>(furthest)));
    TransferEnd end = https_get(resource, furthest, append, progress);
    if (end.kind == TransferEnd::cannot_resume) {
      inform(log, "The server cannot resume there, so the download starts again");
      file.clear();
      end = https_get(resource, 0, append, progress);
    }
    if (end.kind == TransferEnd::complete) return;
    if (file.size() > furthest) continue;
    throw Error({resource.url},
                concat("the download broke off after ", describe_bytes(static_cast<double>(file.size())), " (",
                       end.reason, ")"),
                "check the connection and pull again, which goes on from there");
  }
}

void fetch_checked(const Resource& resource, const std::string& checksum, PartialFile& file,
                   const TransferProgress& progress, const LogSink& log) {
  // The blame for a wrong checksum may lie with what an earlier run left, so that earns a second try.
  for (bool inherited = file.size() > 0; checksum_like(checksum, file.path()) != checksum; inherited = false) {
    fetch_rest(resource, file, progress, log);
    const std::string actual = checksum_like(checksum, file.path());
    if (actual == checksum) return;
    file.clear();
    if (inherited) continue;
    throw Error({resource.url},
                concat("the download has the ", is_sha1(checksum) ? "SHA-1 " : "SHA-256 ", actual, " instead of ",
                       checksum, ", and was deleted"),
                "pull again; if that recurs, the server or a proxy gives another file");
  }
}

}  // namespace

void download(const std::vector<Resource>& addresses, const std::string& checksum, const std::string& path,
              const TransferProgress& progress, const LogSink& log) {
  if (!checksum.empty() && access(path.c_str(), F_OK) == 0) {
    if (checksum_like(checksum, path) == checksum) return;
    warn(log, {path}, "the file is damaged or out of date", "it is downloaded again");
  }
  make_folder(path.substr(0, path.rfind('/')));
  PartialFile file(path);
  for (const Resource& resource : addresses) {
    try {
      if (checksum.empty()) {
        file.clear();
        fetch_rest(resource, file, progress, log);
      } else {
        fetch_checked(resource, checksum, file, progress, log);
      }
      return file.commit();
    } catch (const DiskError&) {
      throw;
    } catch (const Error& error) {
      if (&resource == &addresses.back()) throw;
      warn(log, {}, concat("an address failed (", error.what(), ")"), "the next one is tried");
    }
  }
}

}  // namespace detector
