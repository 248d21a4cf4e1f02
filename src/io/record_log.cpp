#include "io/record_log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace detector::io {
namespace {

// A file system without locks gives another error, and the run goes on unguarded.
void lock(std::FILE* file, int kind, const std::string& path) {
  if (flock(fileno(file), kind | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  throw Error({path}, "another run is writing this file", "stop that run, or write to another file");
}

}  // namespace

std::string as_written(std::string text) {
  if (text.rfind("\xEF\xBB\xBF", 0) == 0) text.erase(0, 3);
  text.erase(std::remove(text.begin(), text.end(), '\r'), text.end());
  return text;
}

RecordLog::RecordLog(std::string path, RecordLayout layout, Mode mode)
    : path_(std::move(path)), absolute_path_(std::filesystem::absolute(path_)), layout_(std::move(layout)) {
  open_file(mode);
}

void RecordLog::open_file(Mode mode) {
  file_.reset();
  end_ = 0;
  // No mode of fopen makes a file, keeps what it holds, and may write before its end.
  const int descriptor = open(absolute_path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor >= 0) file_.reset(fdopen(descriptor, "r+"));
  if (!file_) fail_to_write(path_, errno);
  lock(file_.get(), LOCK_EX, path_);
  const auto size = static_cast<std::uint64_t>(lseek(descriptor, 0, SEEK_END));
  if (mode == Mode::append) end_ = end_of_records(size);
  crlf_ = layout_.footer.empty() && end_ > 1 && read_at(end_ - 2, 2) == "\r\n";
  if (crlf_ && end_ < size) {  // A spreadsheet saved it, and may have left the last row without a line break.
    end_ = size - (read_at(size - 1, 1) == "\r" ? 1 : 0);
    if (const int number = write_at_end("\r\n"); number != 0) fail_to_write(path_, number);
    end_ += 2;
  }
  if (end_ == 0) {
    if (const int number = write_at_end(layout_.header); number != 0) fail_to_write(path_, number);
    end_ = layout_.header.size();
  }
  if (const int number = cut_after_records(); number != 0) fail_to_write(path_, number);
}

std::string RecordLog::read_at(std::uint64_t offset, std::size_t count) const {
  std::string bytes(count, 0);
  const ssize_t got = pread(fileno(file_.get()), bytes.data(), count, static_cast<off_t>(offset));
  if (got < 0) throw Error({path_}, "cannot read the file: " + describe_errno(errno), "check the disk");
  bytes.resize(static_cast<std::size_t>(got));
  return bytes;
}

// 0 if there is no whole record. A power cut or a kill during a write can leave part of one after the last.
std::uint64_t RecordLog::end_of_records(std::uint64_t size) const {
  const std::string opening = layout_.header + layout_.record_start;
  const std::string without_records = layout_.header + layout_.footer;
  if (size == without_records.size() && read_at(0, size) == without_records) return 0;
  std::string start = read_at(0, opening.size() + kResavedBytes);
  if (layout_.footer.empty()) start = as_written(start);
  if (opening.rfind(start.substr(0, opening.size()), 0) != 0) {
    throw Error({path_}, "a live run adds to this file, but it holds other columns or another format",
                "move the file away, or write to another");
  }
  constexpr std::uint64_t kPieceBytes = 64 << 10;
  const std::string& mark = layout_.record_end;
  for (std::uint64_t from = size; from > layout_.header.size();) {
    from -= std::min(kPieceBytes, from - layout_.header.size());
    const std::size_t found = read_at(from, kPieceBytes + mark.size()).rfind(mark);
    if (found != std::string::npos) return from + found + mark.size();
  }
  return 0;
}

// Both return 0 or an errno value.
int RecordLog::write_at_end(std::string_view bytes) const {
  const int descriptor = fileno(file_.get());
  return lseek(descriptor, static_cast<off_t>(end_), SEEK_SET) < 0 ? errno : write_all(descriptor, bytes);
}

int RecordLog::cut_after_records() const {
  const auto size = static_cast<off_t>(end_ + layout_.footer.size());
  return ftruncate(fileno(file_.get()), size) != 0 ? errno : write_at_end(layout_.footer);
}

// Whether the name still leads to this file, and it is as this writer left it.
bool RecordLog::is_untouched() const {
  struct stat named {};
  struct stat own {};
  if (!file_ || fstat(fileno(file_.get()), &own) != 0 || stat(absolute_path_.c_str(), &named) != 0) return false;
  return named.st_dev == own.st_dev && named.st_ino == own.st_ino &&
         static_cast<std::uint64_t>(own.st_size) == end_ + layout_.footer.size();
}

void RecordLog::add(std::string_view records) {
  if (records.empty()) return;
  if (!is_untouched()) open_file(Mode::append);
  append(records);
  if (read_at(0, 1) != std::string(1, '\0')) return;
  open_file(Mode::replace);  // It was emptied between the look and the write, which then left a hole.
  append(records);
}

void RecordLog::append(std::string_view records) {
  std::string bytes = std::string(end_ > layout_.header.size() ? layout_.separator : "").append(records);
  for (std::size_t at = 0; crlf_ && (at = bytes.find('\n', at)) != std::string::npos; at += 2) bytes.insert(at, "\r");
  if (const int number = write_at_end(bytes + layout_.footer); number != 0) {
    cut_after_records();
    fail_to_write(path_, number);
  }
  end_ += bytes.size();
}

void check_no_log_writer(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  if (file) lock(file.get(), LOCK_SH, path);
}

}  // namespace detector::io
