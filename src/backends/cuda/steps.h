// From nodes to launches.
#pragma once

#include <functional>
#include <vector>

#include "backends/cuda/arena.h"

namespace detector::cuda {

/// The work of one node. Running it again gives the same result.
struct Step {
  StepProfile description;
  std::vector<std::function<void()>> launches;

  void run() const {
    for (const std::function<void()>& launch : launches) launch();
  }
};

/// The choice for each library convolution, and the workspace that they share.
struct Convolutions {
  std::vector<ConvChoice> choices;  ///< For each node.
  DeviceMemory workspace;
};

/// If the workspace does not fit the GPU's memory, it chooses again within a smaller one.
Convolutions choose_convolutions(const CudaPlan& plan, Convolver& convolver, int batch);

/// Nodes that are views give no step. The steps refer to all of the arguments.
template <class T>
std::vector<Step> make_steps(const CudaPlan& plan, const Arena<T>& arena, Convolver& convolver,
                             const Convolutions& convolutions, const Stream& stream);

}  // namespace detector::cuda
