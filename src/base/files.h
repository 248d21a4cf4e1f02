// Reading and writing whole files. Failures throw an Error that names the file.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace detector {

/// Also reads pipes. A file of more than `limit` bytes is refused.
std::string read_file(const std::string& path, std::size_t limit);

/// A regular file, mapped read-only.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(address_), size_}; }

 private:
  void* address_ = nullptr;
  std::size_t size_ = 0;
};

/// A file that appears whole, at `commit`, or not at all. Devices and pipes, such as /dev/stdout, are written directly.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail(int number) const;

  std::string path_;
  std::string target_;  // `path_` with links followed, so that a link to the file survives.
  std::string draft_;   // Empty when writing directly, and after the commit.
  int descriptor_ = -1;
};

void write_file(const std::string& path, std::string_view bytes);

/// Makes the folder and its parents, unless they exist.
void make_folder(const std::string& path);

}  // namespace detector
