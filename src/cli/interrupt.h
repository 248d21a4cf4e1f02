// Ending on Ctrl-C without leaving half-written files.
#pragma once

namespace detector::cli {

/// Thrown to unwind the stack, which removes the drafts of output files. The program then dies of `signal`.
struct Interrupted {
  int signal = 0;
};

/// From now on the first SIGINT, SIGTERM or SIGHUP is only noted, and breaks off a wait for input. A later one
/// ends the program, as does one that it raises itself.
void defer_interrupts();

bool interrupted();

/// Throws Interrupted if one has been noted.
void stop_if_interrupted();

}  // namespace detector::cli
