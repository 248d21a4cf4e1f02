#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <tuple>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/interrupt.h"

namespace detector::cli {
namespace {

// A write that fails must come back as an error, so that it is reported and its half-written file removed.
void prepare_process() {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  // A closed stdout would lend its number to the next file opened, which would then receive all that is printed.
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) < 0) std::ignore = open("/dev/null", O_RDONLY);
  }
#ifdef M_ARENA_MAX
  // glibc reserves 64 MB of addresses for each thread's heap, which `ulimit -v` counts as if it were memory.
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1);
#endif
}

int run_command(const Arguments& arguments) {
  if (arguments.version || (arguments.help && arguments.command != Command::train)) {
    print(arguments.version ? version_text() : help_text(arguments.command));
    return kExitDone;
  }
  if (arguments.command == Command::test || arguments.command == Command::demo) {
    for (const auto& output : {arguments.out, arguments.events, arguments.json_file_output, arguments.out_filename}) {
      reserve_stdout_for(output);
    }
  }
  if (arguments.quiet) {
    const Command command = arguments.command;
    be_quiet(command != Command::test && command != Command::demo && command != Command::serve &&
             command != Command::dump);
  }
  switch (arguments.command) {
    case Command::test: return run_test(arguments);
    case Command::demo: return run_demo(arguments);
    case Command::map: return run_map(arguments);
    case Command::valid: return run_valid(arguments);
    case Command::recall: return run_recall(arguments);
    case Command::calc_anchors: return run_calc_anchors(arguments);
    case Command::bench: return run_bench(arguments);
    case Command::dump: return run_dump(arguments);
    case Command::export_onnx: return run_export(arguments);
    case Command::devices: return run_devices(arguments);
    case Command::selftest: return run_selftest(arguments);
    case Command::pull: return run_pull(arguments);
    case Command::serve: return run_serve(arguments);
    case Command::train:
      throw UsageError("training is not part of this program",
                       "run pip install '.[train]' in its source folder, then detector-train with the same files");
    case Command::none: break;
  }
  print_log(help_text(Command::none));
  return kExitUsage;
}

// These two commands only print a text, and take none of the flags.
int print_document(const std::vector<std::string>& words) {
  if (words.size() == 2 && (words.back() == "--help" || words.back() == "-help" || words.back() == "-h")) {
    print(help_text(Command::none));
  } else if (words.front() == "completion") {
    print(completion_script(words.size() == 2 ? words.back() : ""));
  } else if (words.size() == 1) {
    print(manual_page());
  } else {
    throw UsageError("manual takes no other words", "read it with `detector manual | man -l -`");
  }
  return kExitDone;
}

}  // namespace

int run_program(const std::vector<std::string>& words) {
  prepare_process();
  try {
    if (!words.empty() && (words.front() == "completion" || words.front() == "manual")) return print_document(words);
    return run_command(words.empty() ? Arguments() : parse_arguments(words));
  } catch (const UsageError& error) {
    report_error(error);
    return kExitUsage;
  } catch (const std::exception& error) {
    report_error(error);
  } catch (const Interrupted& interrupt) {
    print_log("");                               // Wipes a progress bar.
    std::ignore = std::raise(interrupt.signal);  // A shell stops its script only if the program died of the signal.
  }
  return kExitFailed;
}

}  // namespace detector::cli
