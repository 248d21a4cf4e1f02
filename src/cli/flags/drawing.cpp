// The flags that choose how pictures are drawn.
#include "cli/flags/table.h"

namespace detector::cli {

std::vector<Flag> drawing_flags() { return {}; }

}  // namespace detector::cli
