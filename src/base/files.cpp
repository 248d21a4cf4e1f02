#include "base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace detector {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_read(const std::string& path, int number) {
  const char* remedy = number == EACCES   ? "check its permissions"
                       : number == EISDIR ? "name a file, not a folder"
                       : number == ENOMEM ? "free some memory"
                                          : "check the path";
  throw Error({path}, "cannot read the file: " + describe_errno(number), remedy);
}

class InputFile {
 public:
  InputFile(const std::string& path, int flags) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | flags)) {
    if (descriptor_ < 0) fail_to_read(path, errno);
    const int number = fstat(descriptor_, &status_) != 0 ? errno : S_ISDIR(status_.st_mode) ? EISDIR : 0;
    if (number == 0) return;
    close(descriptor_);
    fail_to_read(path, number);
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  bool regular() const { return S_ISREG(status_.st_mode); }
  std::size_t size() const { return regular() ? static_cast<std::size_t>(status_.st_size) : 0; }

 private:
  int descriptor_;
  struct stat status_ {};
};

}  // namespace

std::string read_file(const std::string& path, std::size_t limit) {
  const InputFile file(path, 0);
  std::string bytes;
  if (file.size() <= limit) bytes.reserve(file.size());
  char chunk[1 << 16];
  while (file.size() <= limit && bytes.size() <= limit) {
    const ssize_t count = read(file.descriptor(), chunk, sizeof chunk);
    if (count == 0) return bytes;
    if (count > 0) bytes.append(chunk, static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) fail_to_read(path, errno);
  }
  throw Error({path}, "the file is larger than the limit of " + describe_bytes(static_cast<double>(limit)),
              "check that it is the right file");
}

MappedFile::MappedFile(const std::string& path) {
  const InputFile file(path, O_NONBLOCK);  // Opening a pipe must not wait for a writer.
  if (!file.regular()) throw Error({path}, "this is not a regular file", "save it to disk first");
  if (file.size() == 0) return;
  void* address = mmap(nullptr, file.size(), PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (address == MAP_FAILED) fail_to_read(path, errno);
  address_ = address;
  size_ = file.size();
}

MappedFile::~MappedFile() {
  if (address_ != nullptr) munmap(address_, size_);
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  struct stat status {};
  const bool exists = stat(path_.c_str(), &status) == 0;
  // A name for an open descriptor leads to the file that it was redirected to, which must keep what it holds.
  const bool redirected =
      path_.rfind("/dev/std", 0) == 0 || path_.rfind("/dev/fd/", 0) == 0 || path_.rfind("/proc/", 0) == 0;
  if (exists && (redirected || !S_ISREG(status.st_mode))) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) fail(errno);
    return;
  }
  if (exists && access(path_.c_str(), W_OK) != 0) fail(errno);
  std::error_code unresolved;
  target_ = fs::canonical(path_, unresolved);
  if (unresolved) target_ = path_;
  const std::string draft = fs::path(target_).parent_path() / concat(".detector-", std::random_device()(), ".part");
  descriptor_ = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? status.st_mode & 0777 : 0666);
  if (descriptor_ < 0) fail(errno);
  draft_ = draft;
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail(errno);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void OutputFile::commit() {
  if (close(std::exchange(descriptor_, -1)) != 0) fail(errno);
  if (!draft_.empty() && rename(draft_.c_str(), target_.c_str()) != 0) fail(errno);
  draft_.clear();
}

void OutputFile::fail(int number) const {
  const bool full = number == ENOSPC || number == EDQUOT || number == EFBIG;
  throw Error({path_}, "cannot write the file: " + describe_errno(number),
              full               ? "free some space or write elsewhere"
              : number == ENOENT ? "create its folder first"
                                 : "choose a file and folder that you may write to");
}

void write_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void make_folder(const std::string& path) {
  std::error_code failure;
  fs::create_directories(path, failure);
  if (!failure && fs::is_directory(path, failure)) return;
  throw Error({path}, "cannot create the folder: " + (failure ? failure.message() : "a file has that name"),
              "choose a folder that you may write to");
}

}  // namespace detector
