#include "simulated/faults.h"

#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <string_view>

#include "simulated/memory.h"

namespace detector::simulated {
namespace {

thread_local sigjmp_buf* way_out = nullptr;
struct sigaction earlier_actions[NSIG];

void on_signal(int number, siginfo_t* info, void* /*context*/) {
  // Kernels are compiled so that a misaligned access traps.
  if (way_out != nullptr) siglongjmp(*way_out, static_cast<int>(number == SIGSEGV ? Fault::address : Fault::alignment));
  const Allocation* const found = number == SIGSEGV ? find_allocation(info->si_addr) : nullptr;
  if (found != nullptr) {
    const std::string_view message = found->space == Space::pinned
                                         ? "simulated GPU: rule 4 is broken: host code left a pinned buffer\n"
                                         : "simulated GPU: rule 2 is broken: host code touched device memory\n";
    [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
    std::abort();
  }
  sigaction(number, &earlier_actions[number], nullptr);  // Not ours: the instruction repeats and meets that handler.
}

bool install_handlers() {
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;  // Nothing is blocked, so the jump has no signal mask to restore.
  for (const int number : {SIGSEGV, SIGILL, SIGTRAP}) sigaction(number, &action, &earlier_actions[number]);
  return true;
}

}  // namespace

void watch_for_faults() { [[maybe_unused]] static const bool installed = install_handlers(); }

Fault run_catching_faults(const std::function<void()>& work) {
  watch_for_faults();
  sigjmp_buf here;
  Fault fault = Fault::none;
  switch (sigsetjmp(here, 0)) {
    case 0:
      way_out = &here;
      work();
      fault = Fault::none;
      break;
    case static_cast<int>(Fault::address): fault = Fault::address; break;
    default: fault = Fault::alignment;
  }
  way_out = nullptr;
  return fault;
}

}  // namespace detector::simulated
