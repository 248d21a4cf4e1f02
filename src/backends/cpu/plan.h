// A lowered network, and the executors that run it.
#pragma once

#include <memory>

#include "backends/cpu/isa.h"
#include "backends/cpu/resources.h"
#include "runtime/backend.h"

namespace detector::cpu {

/// For exactly that many threads, however many cores there are.
std::shared_ptr<const Plan> make_plan(const Graph& graph, const Isa& isa, Precision precision,
                                      const Resources& resources);

}  // namespace detector::cpu
