// Attention among pixels, as a task for each head, area and panel of queries.
#pragma once

#include "backends/cpu/program.h"

namespace detector::cpu {

void add_attention(ProgramBuilder& builder, NodeId id);

}  // namespace detector::cpu
