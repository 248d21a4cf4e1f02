// Making masks from a segmentation model's prototypes, and uniting them.
#pragma once

#include <vector>

#include "detector/types.h"
#include "graph/resize.h"

namespace detector {

/// Where a picture lies in the network's input, all of which the prototypes span.
struct PictureFrame {
  int picture_width = 0;
  int picture_height = 0;
  Placement placement;
  Shape input;
};

/// The pixels of `box`, in fractions of the picture, at which coefficients · prototypes, resized bilinearly, is above
/// 0. The mask's rectangle is empty if there are none.
Mask decode_mask(const Tensor& prototypes, const float* coefficients, const Box& box, const PictureFrame& frame);

/// Adds the pixels of `part`, a mask in the same picture.
void unite(Mask& mask, const Mask& part);

/// Drops the pixels outside a box in fractions of the picture.
void cut_to_box(Mask& mask, const Box& box);

}  // namespace detector
