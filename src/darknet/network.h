// From a .cfg and its .weights to a graph. Darknet's quirks end here.
#pragma once

#include <cstdint>
#include <string>

#include "detector/error.h"
#include "graph/network.h"

namespace detector::darknet {

struct LoadOptions {
  int width = 0;  ///< With `height`, replaces the size in the .cfg.
  int height = 0;
  bool allow_extra_weights = false;
  LogSink log;
};

/// The convolutions' weights stay in the file, which is kept open, until they are asked for. A head's layer
/// is its own transformed tensor, and the batch is batch / subdivisions, which only Darknet's C API uses.
Network load_network(const std::string& cfg, const std::string& weights, const LoadOptions& options);

/// The same graph with seeded random weights, for checks and benchmarks. Each convolution's have a variance of
/// 1 / fan-in, and are the same at any input size.
Network seeded_network(const std::string& cfg, std::uint64_t seed, const LoadOptions& options);

}  // namespace detector::darknet
