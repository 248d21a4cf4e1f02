#include "cli/commands.h"
namespace detector::cli {
int run_serve(const Arguments& /*arguments*/) { return 1; }
}  // namespace detector::cli
