// The flags that choose how pictures are drawn.
#pragma once

#include "cli/arguments.h"

namespace detector::cli {

/// `arguments.style` with the classes of -blur. Throws UsageError for an unknown class, and where other flags would
/// show what -blur is to hide.
DrawStyle draw_style(const Arguments& arguments, const ModelInfo& model);

}  // namespace detector::cli
