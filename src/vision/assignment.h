// Pairing the members of two sets.
#pragma once

#include <vector>

namespace detector {

struct Offer {
  int column = 0;
  float gain = 0;  ///< Above 0.
};

/// For each row the column that it gets, or -1, such that no column is given twice and the sum of the gains is the
/// greatest. `offers[row]` lists the columns that the row may have. The work follows the offers, not rows × columns.
std::vector<int> best_assignment(const std::vector<std::vector<Offer>>& offers, int columns);

}  // namespace detector
