#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <tuple>

#include "cli/commands.h"

int main(int argc, char** argv) {
  const int status = detector::cli::run_program({argv + std::min(argc, 1), argv + argc});
  // An OpenCL driver's exit handlers may wait for a GPU that has stalled, or free what an abandoned call still uses.
  if (dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_NOLOAD) != nullptr) {
    std::ignore = std::fflush(nullptr);
    std::_Exit(status);
  }
  return status;
}
