// What the doubles of cuDNN and cuBLAS share.
#pragma once

#include <driver_types.h>

#include <cstddef>
#include <set>
#include <string>

#include "simulated/product.h"
#include "simulated/tasks.h"

namespace detector::simulated {

struct LibraryHandle {
  int device = 0;
  cudaStream_t stream = nullptr;
  std::set<std::string> warmed_up;  ///< The problems that it has run outside a capture.

  /// For the current device.
  static LibraryHandle open();
  void set_stream(cudaStream_t to);
  void submit(const std::string& problem, Operation operation);
};

struct Operand {
  const char* name;
  const void* begin;
  std::size_t bytes;
};

/// Checks where the operands lie, and notes their allocations and alignment. Those from `first_written` on are written.
void add_operands(Operation& operation, const std::vector<Operand>& operands, std::size_t first_written,
                  std::size_t needed_alignment);

/// A product with the arithmetic that `work` describes. alpha and beta are host values, of half or float.
Product product_for(const Work& work, const void* alpha, const void* beta, bool half_factors);

}  // namespace detector::simulated
