#include "vision/draw.h"

#include <algorithm>
#include <cstddef>

#include "vision/font.h"

namespace detector {

std::vector<ClassScore> shown_scores(const Detection& detection, const std::vector<std::string>& names) {
  std::vector<ClassScore> shown;
  for (const ClassScore& score : detection.scores) {
    if (!is_hidden_class(names.at(score.class_id))) shown.push_back(score);
  }
  const auto best = std::max_element(shown.begin(), shown.end(),
                                     [](const auto& a, const auto& b) { return a.confidence < b.confidence; });
  if (best != shown.end()) std::rotate(shown.begin(), best, best + 1);
  return shown;
}

std::string label_name(const Font& font, const std::vector<std::string>& names, int class_id) {
  constexpr std::size_t kLongestName = 40;
  return font.drawable(names.at(class_id), "class " + std::to_string(class_id), kLongestName);
}

}  // namespace detector
