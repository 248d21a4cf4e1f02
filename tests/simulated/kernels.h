// Starts a kernel as a host loop. Compile users of this header with detector_trap_misalignment.
#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "backends/cuda/launch.h"

namespace detector::simulated {

struct KernelLaunch {
  const std::type_info& type;
  const void* arguments;
  std::size_t argument_bytes;
  bool padding_is_clear;  ///< If not, what looks like a bad pointer among the arguments may be none.
  cuda::Grid grid;
  std::function<void(unsigned block, const std::vector<unsigned>& threads)> run_block;
};

void submit_kernel(KernelLaunch launch, cudaStream_t stream);

template <class Kernel>
bool clear_padding([[maybe_unused]] Kernel& kernel) {
#if defined(__GNUC__) && __GNUC__ >= 11
  __builtin_clear_padding(&kernel);
  return true;
#else
  return false;
#endif
}

template <class Kernel>
__attribute__((flatten)) void run_block(const Kernel& kernel, cuda::Grid grid, unsigned block,
                                        const std::vector<unsigned>& threads) {
  for (const unsigned thread : threads) cuda::run_thread(kernel, grid.elements, block, grid.threads, thread);
}

template <class Kernel>
void launch_on_host(Kernel kernel, cuda::Grid grid, cudaStream_t stream) {
  static_assert(std::is_trivially_copyable_v<Kernel>, "a kernel reaches the device as bytes");
  const bool padding_is_clear = clear_padding(kernel);
  const auto run = [kernel, grid](unsigned block, const std::vector<unsigned>& threads) {
    run_block(kernel, grid, block, threads);
  };
  submit_kernel({typeid(Kernel), &kernel, sizeof kernel, padding_is_clear, grid, run}, stream);
}

}  // namespace detector::simulated
