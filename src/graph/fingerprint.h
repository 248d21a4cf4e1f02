// Telling graphs apart.
#pragma once

#include <string>

#include "graph/graph.h"

namespace detector {

/// Changes with any op, setting, constant, connection or result of the graph. It reads all of the weights.
std::string fingerprint(const Graph& graph);

}  // namespace detector
