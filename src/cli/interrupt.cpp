#include "cli/interrupt.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace detector::cli {
namespace {

std::atomic<int> noted_signal{0};

void note(int signal) { noted_signal = signal; }

}  // namespace

void defer_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // As under nohup.
    action.sa_handler = note;
    action.sa_flags = SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
}

bool interrupted() { return noted_signal != 0; }

void stop_if_interrupted() {
  if (interrupted()) throw Interrupted{noted_signal};
}

}  // namespace detector::cli
