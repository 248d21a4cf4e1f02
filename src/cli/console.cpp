#include "cli/console.h"

#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/opencv_module.h"
#include "base/utf8.h"

namespace detector::cli {
namespace {

// A progress line stays until the next write wipes it.
int write_console(int descriptor, std::string_view text, bool is_progress = false) {
  static std::mutex mutex;
  static bool progress_shown = false;
  const std::lock_guard<std::mutex> lock(mutex);
  if (std::exchange(progress_shown, is_progress)) write_all(STDERR_FILENO, "\r\033[K");
  return write_all(descriptor, text);
}

}  // namespace

void print(std::string_view text) {
  const int failure = write_console(STDOUT_FILENO, text);
  if (failure == 0) return;
  throw Error({"stdout"}, "cannot write: " + describe_errno(failure),
              failure == EPIPE ? "its reader has stopped" : "free some space or send it elsewhere");
}

std::string format(const char* pattern, ...) {
  std::va_list values;
  va_start(values, pattern);
  char* made = nullptr;
  const int length = vasprintf(&made, pattern, values);
  va_end(values);
  if (length < 0) throw std::bad_alloc();
  const std::unique_ptr<char, void (*)(void*)> owner(made, std::free);
  return {made, static_cast<std::size_t>(length)};
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::string_view rest = text;
    const char32_t code = take_code_point(text);
    const bool control = (code < ' ' && code != '\t') || (code >= 0x7F && code < 0xA0);
    safe += control ? "?" : rest.substr(0, rest.size() - text.size());
  }
  return safe;
}

void print_log(std::string_view text) { write_console(STDERR_FILENO, text); }

LogSink stderr_log() {
  return [](Severity severity, const std::string& line) {
    print_log((severity == Severity::warning ? "warning: " : "") + printable(line) + "\n");
  };
}

void report_error(const std::exception& error) {
  const bool memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  print_log("error: " + printable(memory ? "out of memory; free some, or use a smaller input" : error.what()) + "\n");
}

bool stdout_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

bool have_display() { return can_show_windows(); }

void show_progress(std::string_view line) {
  if (isatty(STDERR_FILENO) != 0) write_console(STDERR_FILENO, line, true);
}

Progress::Progress(std::string what, std::size_t total) : what_(std::move(what)), total_(total) {}

Progress::~Progress() { print_log(""); }

void Progress::advance() {
  constexpr double kRefreshMs = 200;
  ++done_;
  const double ms = clock_.ms();
  if (ms - shown_ms_ < kRefreshMs || done_ >= total_) return;
  shown_ms_ = ms;
  if (isatty(STDERR_FILENO) == 0) return;
  const auto left = static_cast<long>(ms / 1000 * static_cast<double>(total_ - done_) / static_cast<double>(done_));
  write_console(STDERR_FILENO,
                format("%s: %zu of %zu, %ld:%02ld left", what_.c_str(), done_, total_, left / 60, left % 60), true);
}

}  // namespace detector::cli
