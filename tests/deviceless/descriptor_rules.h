// The double's rules 18 and 19 against the real descriptor calls, which need no GPU.
#pragma once

#include "deviceless/cudnn_library.h"

namespace detector::deviceless {

/// Prints each disagreement and a summary. Returns whether there was none.
bool descriptor_rules_agree(const Cudnn& real);

}  // namespace detector::deviceless
