// Each op as naive loops in double: the judge of the other back ends.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace detector::reference {

/// The output of a node other than the input. `tensors` holds those of the nodes before it.
Tensor evaluate(const Node& node, const std::vector<Tensor>& tensors);

}  // namespace detector::reference
