// The buffer that comes back from the device: a RunStatus, then either candidates or the output tensors.
#pragma once

#include <cstddef>

#include "backends/cuda/kernels/boundary.h"
#include "runtime/backend.h"

namespace detector::cuda {

constexpr std::size_t kResultsStart = 16;
static_assert(sizeof(RunStatus) <= kResultsStart);

/// The buffer's size with that many candidates.
std::size_t candidates_bytes(const Graph& graph, std::size_t candidates);
/// The buffer's size with the first `outputs` of the graph's; each holds all images, channel-major.
std::size_t tensors_bytes(const Graph& graph, std::size_t outputs, int images);

void read_tensors(const Graph& graph, const unsigned char* buffer, int images, Response& response);

}  // namespace detector::cuda
