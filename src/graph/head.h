// From a head's raw values to boxes and scores: the formulas that all back ends share.
// `read(i)` gives value i of one slot of one cell.
#pragma once

#include <cmath>

#include "base/host_device.h"
#include "detector/types.h"
#include "graph/activation.h"

namespace detector {

/// The point of a box that a Gaussian head predicts.
enum class BoxPoint { centre, left_top, right_bottom };

/// In pixels of the network's input; for a region head, in cells.
struct Anchor {
  float w = 0;
  float h = 0;
};

struct HeadFormula {
  HeadKind kind = HeadKind::yolo;
  int classes = 0;
  float scale_xy = 1;
  bool new_coords = false;   ///< yolo: the values have been through a logistic already, and sizes are squared.
  bool softmax = false;      ///< region: the class values go through a softmax.
  bool drop_unsure = false;  ///< region: an objectness below 0.5 counts as 0.
  BoxPoint point = BoxPoint::centre;
};

/// A box that passed the objectness threshold, in fractions of the network's input.
struct Candidate {
  int index = 0;  ///< Its place among all boxes: heads in order, cells row by row, slots innermost.
  Box box;
  float objectness = 0;
  float uncertainty[4] = {};  ///< Of x, y, w and h; Gaussian heads only.
};

DETECTOR_HOST_DEVICE int objectness_channel(const HeadFormula& head) {
  return head.kind == HeadKind::gaussian_yolo ? 8 : 4;
}

DETECTOR_HOST_DEVICE int slot_channels(const HeadFormula& head) { return objectness_channel(head) + 1 + head.classes; }

DETECTOR_HOST_DEVICE float squash(const HeadFormula& head, float value) {
  return head.new_coords ? value : logistic(value);
}

DETECTOR_HOST_DEVICE float decode_objectness(const HeadFormula& head, float value) {
  const float objectness = squash(head, value);
  return head.drop_unsure && objectness < 0.5F ? 0 : objectness;
}

/// A region head without softmax has unbounded class values, so a low objectness rules nothing out.
DETECTOR_HOST_DEVICE bool is_candidate(const HeadFormula& head, float objectness, float threshold) {
  return objectness > threshold || (head.kind == HeadKind::region && !head.softmax);
}

/// Fills in the box and the uncertainty.
template <class Read>
DETECTOR_HOST_DEVICE void decode_box(const HeadFormula& head, const Shape& input, const Shape& grid, int row,
                                     int column, Anchor anchor, Read read, Candidate& candidate) {
  const int step = head.kind == HeadKind::gaussian_yolo ? 2 : 1;
  const Shape& unit = head.kind == HeadKind::region ? grid : input;
  const float shift = (head.scale_xy - 1) / 2;
  const float w = read(2 * step);
  const float h = read(3 * step);
  Box& box = candidate.box;
  box.x = (static_cast<float>(column) + squash(head, read(0)) * head.scale_xy - shift) / static_cast<float>(grid.w);
  box.y = (static_cast<float>(row) + squash(head, read(step)) * head.scale_xy - shift) / static_cast<float>(grid.h);
  box.w = (head.new_coords ? 4 * w * w : std::exp(w)) * anchor.w / static_cast<float>(unit.w);
  box.h = (head.new_coords ? 4 * h * h : std::exp(h)) * anchor.h / static_cast<float>(unit.h);
  if (head.point != BoxPoint::centre) {
    const float towards_centre = head.point == BoxPoint::left_top ? 0.5F : -0.5F;
    box.x += towards_centre * box.w;
    box.y += towards_centre * box.h;
  }
  for (int i = 0; i < 4; ++i) candidate.uncertainty[i] = step == 2 ? logistic(read(2 * i + 1)) : 0;
}

/// Writes a score for each class; one that does not exceed the threshold becomes 0.
template <class Read>
DETECTOR_HOST_DEVICE void decode_scores(const HeadFormula& head, const Candidate& candidate, float threshold, Read read,
                                        float* scores) {
  const int first = objectness_channel(head) + 1;
  const float* doubt = candidate.uncertainty;
  float factor = candidate.objectness * (1 - (doubt[0] + doubt[1] + doubt[2] + doubt[3]) / 4);
  float largest = read(first);
  if (head.softmax) {
    for (int j = 1; j < head.classes; ++j) largest = std::fmax(largest, read(first + j));
    float sum = 0;
    for (int j = 0; j < head.classes; ++j) sum += std::exp(read(first + j) - largest);
    factor /= sum;
  }
  for (int j = 0; j < head.classes; ++j) {
    const float value = read(first + j);
    const float score = factor * (head.softmax                    ? std::exp(value - largest)
                                  : head.kind == HeadKind::region ? value
                                                                  : squash(head, value));
    scores[j] = score > threshold ? score : 0;
  }
}

}  // namespace detector
