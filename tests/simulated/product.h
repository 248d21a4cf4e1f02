// The matrix product behind both libraries.
#pragma once

#include <cstddef>
#include <functional>

#include "simulated/numbers.h"

namespace detector::simulated {

/// result[row][column] = scale · Σ over depth of row[d] · column[d], plus the old result if `accumulate`.
struct Product {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
  std::function<void(std::size_t row, float* values)> load_row;
  std::function<void(std::size_t column, float* values)> load_column;

  Array result;
  std::function<std::size_t(std::size_t row)> result_start;
  std::size_t result_step = 1;  ///< From one column to the next.
  float scale = 1;
  bool accumulate = false;

  bool tf32 = false;
  bool half_sums = false;
  bool backwards = false;  ///< Sum from the last term to the first.
};

void multiply(const Product& product);

}  // namespace detector::simulated
