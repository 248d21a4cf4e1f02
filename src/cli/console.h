// Results go to stdout, everything else to stderr. Any thread may call these.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/format.h"
#include "detector/error.h"
#include "io/callbacks.h"

namespace detector::cli {

constexpr int kExitDone = 0;
constexpr int kExitFailed = 1;  ///< An input or an output failed; the other inputs were still processed.
constexpr int kExitUsage = 2;

/// If the output file of that name is stdout, as "-" and /dev/stdout are, stdout is left to it: from now on `print`
/// writes to stderr, and `stdout_is_terminal` is false. `run_program` calls it for the files of `test` and `demo`.
void reserve_stdout_for(const std::string& output);

/// For -quiet: from now on `print_log` and progress are silent, and so is `print` unless it gives the command's
/// `results`.
void be_quiet(bool results);

/// Writes to stdout at once. Throws Error if that fails.
void print(std::string_view text);

/// Writes to stderr as it stands.
void print_log(std::string_view text);

/// Writes lines to stderr, with "warning: " before a warning.
LogSink stderr_log();
/// Takes its place with -quiet.
LogSink silent_log();

/// Writes "error: ..." to stderr.
void report_error(const std::exception& error);

bool stdout_is_terminal();

/// Shows a line on stderr, if that is a terminal, until other output wipes it.
void show_progress(std::string_view line);

/// Shows a bar on stderr for each long job in turn, if stderr is a terminal. Other output wipes it first.
class ProgressBar {
 public:
  void operator()(const io::Progress& progress);

 private:
  Stopwatch clock_;
  double shown_ms_ = 0;
};

/// Reports on stderr, and stops at Ctrl-C.
io::Callbacks console_callbacks();

}  // namespace detector::cli
