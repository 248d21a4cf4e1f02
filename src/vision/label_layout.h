// Choosing a wording and a place for each box's label.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "vision/canvas.h"

namespace detector {

/// One wording of a label, in pixels.
struct LabelForm {
  int width = 0;
  int height = 0;
  int least_box_width = 0;
};

struct LabelRequest {
  std::vector<LabelForm> forms;  ///< The fullest first.
  /// What the label is attached to: in this frame, and then in earlier ones, which may lack it.
  std::vector<std::optional<Rect>> boxes;
  bool right_first = false;  ///< Prefer the box's right corners.
};

struct LabelPlace {
  std::size_t form = 0;
  Rect plate;
};

struct LabelField {
  int width = 0;
  int height = 0;
  /// What no label may cover: in this frame, and then in each earlier one that a request has a box for.
  std::vector<std::vector<Rect>> obstacles;
};

/// Earlier requests choose first. A label lies inside the field, beside its box or inside a roomy one, and meets no
/// obstacle and no other label. One that has no such place gets none.
std::vector<std::optional<LabelPlace>> place_labels(const std::vector<LabelRequest>& requests, LabelField field);

}  // namespace detector
