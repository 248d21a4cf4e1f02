// Getting a model's graph again, long after it was loaded, without holding its weights meanwhile.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "detector/model.h"
#include "graph/graph.h"

namespace detector {

/// `graph` is what `optimize` made of the files' network with those `outputs`. The function reads the files again,
/// which are kept open so that they may be moved or deleted, and throws an Error if they were overwritten. Where they
/// cannot be read twice, as from a pipe, it holds on to the graph instead.
std::function<Graph()> graph_source(const Graph& graph, const std::string& graph_fingerprint, const ModelFiles& files,
                                    const ModelOptions& options, const std::vector<NodeId>& outputs);

}  // namespace detector
