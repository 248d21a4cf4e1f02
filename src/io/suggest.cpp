#include "io/suggest.h"

#include <algorithm>

#include "base/text.h"

namespace detector::io {
namespace {

// Insertions, deletions, changes and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      cost[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost.back().back();
}

}  // namespace

std::string suggest(std::string_view word, const std::vector<std::string>& choices, const std::string& otherwise) {
  constexpr std::size_t kLongest = 64;
  constexpr std::size_t kShortestPrefix = 4;
  const std::string typed = lower_case(word.substr(0, kLongest));
  std::size_t nearest = typed.size() > 4 ? 3 : 2;
  std::string advice = otherwise;
  for (const std::string& choice : choices) {
    const std::string known = lower_case(choice.substr(0, kLongest));
    const std::size_t common = std::min(typed.size(), known.size());
    const bool prefix = common >= kShortestPrefix && typed.compare(0, common, known, 0, common) == 0;
    const std::size_t distance = std::min(edit_distance(typed, known), prefix ? 2 : kLongest);
    if (distance >= nearest) continue;
    nearest = distance;
    advice = "did you mean " + choice + "?";
  }
  return advice;
}

}  // namespace detector::io
