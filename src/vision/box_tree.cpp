#include "vision/box_tree.h"

#include <cmath>

namespace detector {

BoxTree::BoxTree(const std::vector<Box>& boxes) {
  items_.reserve(boxes.size());
  for (std::size_t index = 0; index < boxes.size(); ++index) {
    const Item item = {edges_of(boxes[index]), boxes[index].w * boxes[index].h, index};
    // A box that is not finite has an IoU of 0 with every other, and could not be sorted.
    const bool finite = std::isfinite(item.area) && std::isfinite(item.edges.left) && std::isfinite(item.edges.top);
    if (finite) items_.push_back(item);
  }
  if (!items_.empty()) build(0, items_.size());
}

void BoxTree::build(std::size_t begin, std::size_t end) {
  constexpr std::size_t kLeafSize = 16;
  Item* const first = items_.data() + begin;
  Item* const last = items_.data() + end;
  Node node = {first->edges, first->area, begin, end, 0};
  for (const Item* item = first; item != last; ++item) {
    node.outer = enclose(node.outer, item->edges);
    node.least_area = std::min(node.least_area, item->area);
  }
  const std::size_t at = nodes_.size();
  nodes_.push_back(node);

  if (end - begin > kLeafSize) {
    const auto by = [](float Edges::*edge) {
      return [edge](const Item& a, const Item& b) { return a.edges.*edge < b.edges.*edge; };
    };
    float Edges::*widest = &Edges::left;
    float widest_spread = 0;
    for (float Edges::*edge : {&Edges::left, &Edges::top, &Edges::right, &Edges::bottom}) {
      const auto [low, high] = std::minmax_element(first, last, by(edge));
      const float spread = high->edges.*edge - low->edges.*edge;
      if (spread > widest_spread) widest = edge;
      widest_spread = std::max(widest_spread, spread);
    }
    const std::size_t middle = (begin + end) / 2;
    std::nth_element(first, items_.data() + middle, last, by(widest));
    build(begin, middle);
    build(middle, end);
  }
  nodes_[at].after = nodes_.size();
}

}  // namespace detector
