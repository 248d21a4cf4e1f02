// Finding the boxes that may overlap a box, without looking at all of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "detector/types.h"

namespace detector {

struct Edges {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
};

inline Edges edges_of(const Box& box) {
  return {box.x - box.w / 2, box.y - box.h / 2, box.x + box.w / 2, box.y + box.h / 2};
}

inline Box box_of(const Edges& e) {
  return {(e.left + e.right) / 2, (e.top + e.bottom) / 2, e.right - e.left, e.bottom - e.top};
}

inline float clipped(float fraction) { return std::clamp(fraction, 0.0F, 1.0F); }

inline Box clipped(const Box& box) {
  const Edges edges = edges_of(box);
  return box_of({clipped(edges.left), clipped(edges.top), clipped(edges.right), clipped(edges.bottom)});
}

inline bool is_usable(const Box& box) { return box.w > 0 && box.h > 0 && std::isfinite(box.x + box.y + box.w * box.h); }

inline Edges enclose(const Edges& a, const Edges& b) {
  return {std::min(a.left, b.left), std::min(a.top, b.top), std::max(a.right, b.right), std::max(a.bottom, b.bottom)};
}

inline float shared_area(const Edges& a, const Edges& b) {
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  return width <= 0 || height <= 0 ? 0 : width * height;
}

/// A k-d tree over the four edges, so that it separates boxes by size as well as by place.
class BoxTree {
 public:
  explicit BoxTree(const std::vector<Box>& boxes);

  /// Calls `visit` with the index of each box whose IoU with `box` exceeds `limit` (0 or more), and of some others.
  template <class Visit>
  void visit_near(const Box& box, float limit, const Visit& visit) const {
    any_near(box, limit, [&](std::size_t index) {
      visit(index);
      return false;
    });
  }

  /// The same, but it stops at the first index for which `holds` is true, and returns whether there was one.
  template <class Predicate>
  bool any_near(const Box& box, float limit, const Predicate& holds) const {
    const Edges edges = edges_of(box);
    for (std::size_t at = 0; at < nodes_.size();) {
      const Node& node = nodes_[at];
      const bool near = node.may_overlap(edges, box.w * box.h, limit);
      if (near && node.after == at + 1) {
        for (std::size_t item = node.begin; item < node.end; ++item) {
          if (holds(items_[item].index)) return true;
        }
      }
      at = near ? at + 1 : node.after;
    }
    return false;
  }

 private:
  struct Item {
    Edges edges;
    float area = 0;
    std::size_t index = 0;
  };

  struct Node {
    Edges outer;
    float least_area = 0;
    std::size_t begin = 0;
    std::size_t end = 0;
    std::size_t after = 0;  // The first node that is not below this one. Children follow their parent.

    bool may_overlap(const Edges& edges, float area, float limit) const {
      constexpr float kRoundingMargin = 1.001F;
      const float most_shared = shared_area(outer, edges);
      return most_shared > 0 && !(most_shared * kRoundingMargin <= limit * (area + least_area - most_shared));
    }
  };

  void build(std::size_t begin, std::size_t end);

  std::vector<Item> items_;
  std::vector<Node> nodes_;
};

}  // namespace detector
