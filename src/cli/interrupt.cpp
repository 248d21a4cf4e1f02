#include "cli/interrupt.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <initializer_list>
#include <tuple>

namespace detector::cli {
namespace {

std::atomic<int> noted_signal{0};
std::atomic<std::int64_t> noted_ms{0};

void note(int signal, siginfo_t* sender, void* /*context*/) {
  // One request can arrive twice: timeout(1) signals the program and then its group.
  constexpr std::int64_t kEchoMs = 500;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now_ms = std::int64_t{time.tv_sec} * 1000 + time.tv_nsec / 1'000'000;
  if (noted_signal == 0) {
    noted_ms = now_ms;
    noted_signal = signal;
  } else if (sender->si_pid == getpid() || now_ms - noted_ms > kEchoMs) {
    std::ignore = std::signal(signal, SIG_DFL);
    std::ignore = std::raise(signal);
  }
}

}  // namespace

void defer_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // As under nohup.
    action.sa_sigaction = note;
    action.sa_flags = SA_SIGINFO;
    sigaction(signal, &action, nullptr);
  }
}

bool interrupted() { return noted_signal != 0; }

void stop_if_interrupted() {
  if (interrupted()) throw Interrupted{noted_signal};
}

}  // namespace detector::cli
