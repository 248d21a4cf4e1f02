#include "cli/console.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <mutex>
#include <new>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/interrupt.h"
#include "io/file_identity.h"
#include "io/output_guard.h"

namespace detector::cli {
namespace {

// What goes to a file or to /dev/null cannot end up on the terminal. What goes to a pipe can.
bool may_reach_terminal(int descriptor) {
  struct stat status {};
  return isatty(descriptor) != 0 || fstat(descriptor, &status) != 0 ||
         !(S_ISREG(status.st_mode) || S_ISCHR(status.st_mode));
}

std::atomic<bool> progress_shown{false};
std::atomic<bool> stdout_reserved{false};
std::atomic<bool> quiet_log{false};
std::atomic<bool> quiet_print{false};

// A progress line stays until the next write to its terminal wipes it.
int write_console(int descriptor, std::string_view text, bool is_progress = false) {
  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  if (progress_shown && may_reach_terminal(descriptor)) {
    write_all(STDERR_FILENO, "\r\033[K");
    progress_shown = false;
  }
  if (is_progress) progress_shown = true;
  return write_all(descriptor, text);
}

std::string clock_time(double ms) {
  const auto seconds = static_cast<long>(ms / 1000);
  if (seconds < 3600) return format("%ld:%02ld", seconds / 60, seconds % 60);
  return format("%ld:%02ld:%02ld", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

// A line that wraps could not be wiped.
std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void reserve_stdout_for(const std::string& output) {
  const std::string path = io::output_path(output);
  if (io::same_file(path, "/dev/stdout") && !io::same_file(path, "/dev/null")) stdout_reserved = true;
}

void be_quiet(bool results) {
  quiet_log = true;
  quiet_print = !results;
}

void print(std::string_view text) {
  if (quiet_print) return;
  if (stdout_reserved) return print_log(text);
  const int failure = write_console(STDOUT_FILENO, text);
  if (failure == 0) return;
  throw Error({"stdout"}, "cannot write: " + describe_errno(failure),
              failure == EPIPE ? "its reader has stopped" : "free some space or send it elsewhere");
}

void print_log(std::string_view text) {
  if (!quiet_log) write_console(STDERR_FILENO, text);
}

LogSink stderr_log() {
  return [](Severity severity, const std::string& line) {
    write_console(STDERR_FILENO, (severity == Severity::warning ? "warning: " : "") + printable(line) + "\n");
  };
}

LogSink silent_log() {
  return [](Severity /*severity*/, const std::string& /*line*/) {};
}

void report_error(const std::exception& error) {
  const bool memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  write_console(
      STDERR_FILENO,
      "error: " + printable(memory ? "out of memory; free some, or use a smaller input" : error.what()) + "\n");
}

bool stdout_is_terminal() { return !stdout_reserved && isatty(STDOUT_FILENO) != 0; }

void show_progress(std::string_view line) {
  if (!quiet_log && isatty(STDERR_FILENO) != 0)
    write_console(STDERR_FILENO, line.substr(0, terminal_columns() - 1), true);
}

void ProgressBar::operator()(const io::Progress& progress) {
  constexpr double kRefreshMs = 200;
  constexpr std::size_t kCells = 20;
  const auto [what, done, total, skipped] = progress;
  static const bool visible = isatty(STDERR_FILENO) != 0;
  if (!visible) return;
  if (done == total) return print_log("");
  if (total == 0) return show_progress(concat(what, ": ", done));
  if (done == skipped) {  // The work has not begun.
    *this = ProgressBar();
    return;
  }
  const double ms = clock_.ms();
  if (progress_shown && shown_ms_ > 0 && ms - shown_ms_ < kRefreshMs) return;
  shown_ms_ = ms;
  std::string bar(kCells * done / total, '#');
  bar.resize(kCells, '.');
  const double each_ms = ms / static_cast<double>(done - skipped);
  show_progress(format("%s: %zu of %zu [%s] %.1f/s, %s left", std::string(what).c_str(), done, total, bar.c_str(),
                       1000 / each_ms, clock_time(each_ms * static_cast<double>(total - done)).c_str()));
}

io::Callbacks console_callbacks() {
  return {quiet_log ? silent_log() : stderr_log(), report_error, ProgressBar(), stop_if_interrupted};
}

}  // namespace detector::cli
