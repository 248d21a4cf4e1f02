// Each label takes the first of its forms and places that is free. So that it does not flicker in a video, that choice
// must also have been free in each of the recent frames: a label gives way at once, and comes back only after a pause.
// The layout keeps no state for this, so a frame looks the same whichever others were drawn.
#include "vision/label_layout.h"

#include <algorithm>

namespace detector {
namespace {

enum class Side { above, inside_top, below, inside_bottom, beside };

struct Spot {
  Side side;
  bool right;
};

constexpr Spot kSpots[] = {{Side::above, false},         {Side::above, true},         {Side::inside_top, false},
                           {Side::inside_top, true},     {Side::below, false},        {Side::below, true},
                           {Side::inside_bottom, false}, {Side::inside_bottom, true}, {Side::beside, true},
                           {Side::beside, false}};

std::optional<Rect> plate_at(Spot spot, const LabelForm& form, const Rect& box, const LabelField& field) {
  constexpr int kPlatesInARoomyBox = 3;
  const bool inside = spot.side == Side::inside_top || spot.side == Side::inside_bottom;
  // A box as high as the picture has no outside.
  const bool roomy = box.height() >= std::min(kPlatesInARoomyBox * form.height, field.height - form.height);
  if (box.width() < form.least_box_width || (inside && !roomy)) return {};
  int left = std::max(0, std::min(spot.right ? box.right - form.width : box.left, field.width - form.width));
  int top = box.top;
  if (spot.side == Side::above) top = box.top - form.height;
  if (spot.side == Side::below) top = box.bottom;
  if (spot.side == Side::inside_bottom) top = box.bottom - form.height;
  if (spot.side == Side::beside) left = spot.right ? box.right : box.left - form.width;
  if (left < 0 || top < 0 || left + form.width > field.width || top + form.height > field.height) return {};
  return Rect{left, top, left + form.width, top + form.height};
}

class Placer {
 public:
  Placer(const LabelRequest& request, LabelField& field) : request_(request), field_(field) {
    int across = 0;
    int down = 0;
    for (const LabelForm& form : request.forms) {
      across = std::max(across, form.width);
      down = std::max(down, form.height);
    }
    near_.resize(request.boxes.size());
    for (std::size_t age = 0; age < near_.size(); ++age) {
      const std::optional<Rect>& box = request.boxes[age];
      if (!box) continue;
      const Rect reach = {box->left - across, box->top - down, box->right + across, box->bottom + down};
      for (const Rect& obstacle : field.obstacles.at(age)) {
        if (obstacle.meets(reach)) near_[age].push_back(obstacle);
      }
    }
  }

  // Adds the label to the field's obstacles. A shorter label above the box is better than a full one that hides a part
  // of the object; only the last form, which says least, is not worth that.
  std::optional<LabelPlace> place() {
    const std::size_t forms = request_.forms.size();
    for (const bool only_above : {true, false}) {
      for (std::size_t form = 0; form + (only_above ? 1 : 0) < forms; ++form) {
        for (const Spot spot : kSpots) {
          if (only_above && spot.side != Side::above) continue;
          if (const auto plate = take({spot.side, spot.right != request_.right_first}, request_.forms[form])) {
            return LabelPlace{form, *plate};
          }
        }
      }
    }
    return {};
  }

 private:
  std::optional<Rect> take(Spot spot, const LabelForm& form) {
    const std::vector<std::optional<Rect>> plates = free_plates(spot, form);
    if (plates.empty()) return {};
    for (std::size_t age = 0; age < plates.size(); ++age) {
      if (const std::optional<Rect>& plate = plates[age]) field_.obstacles[age].push_back(*plate);
    }
    return plates.front();
  }

  // For each frame, or none at all if the spot is taken in one of them.
  std::vector<std::optional<Rect>> free_plates(Spot spot, const LabelForm& form) const {
    std::vector<std::optional<Rect>> plates;
    for (std::size_t age = 0; age < near_.size(); ++age) {
      std::optional<Rect> plate;
      if (const std::optional<Rect>& box = request_.boxes[age]) {
        plate = plate_at(spot, form, *box, field_);
        const auto meets = [&](const Rect& obstacle) { return plate->meets(obstacle); };
        if (!plate || std::any_of(near_[age].begin(), near_[age].end(), meets)) return {};
      }
      plates.push_back(plate);
    }
    return plates;
  }

  const LabelRequest& request_;
  LabelField& field_;
  std::vector<std::vector<Rect>> near_;  // The obstacles within the label's reach, for each frame.
};

}  // namespace

std::vector<std::optional<LabelPlace>> place_labels(const std::vector<LabelRequest>& requests, LabelField field) {
  std::vector<std::optional<LabelPlace>> places;
  places.reserve(requests.size());
  for (const LabelRequest& request : requests) places.push_back(Placer(request, field).place());
  return places;
}

}  // namespace detector
