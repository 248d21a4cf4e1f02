// Where each tensor lives. Tensors take turns in buffers instead of sharing one arena, which a device might not allow.
#pragma once

#include <cstddef>
#include <vector>

#include "backends/opencl/step.h"
#include "graph/graph.h"

namespace detector::opencl {

struct Place {
  int buffer = 0;
  View view{};
};

/// It is the same for every batch size.
struct Layout {
  struct Room {
    std::size_t image_values = 0;
    int layer = 0;  ///< Of its largest tensor.
  };

  std::vector<Place> places;  ///< For each node.
  std::vector<Room> buffers;
  int zeros = 0;  ///< The values at the start of each buffer, which convolutions read for their borders.

  std::size_t values(const Room& buffer, int batch) const { return zeros + buffer.image_values * batch; }
};

Layout plan_layout(const Graph& graph);

}  // namespace detector::opencl
