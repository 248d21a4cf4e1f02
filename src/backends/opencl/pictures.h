// Pictures as the kernel `resize` takes them: a Picture, its taps, and 8-bit pixels.
//
// A bilinear resize reads at most two rows and two columns for each one that it writes. Leaving out the others bounds
// the bytes by the network's size, so a picture of any size fits a buffer that is allocated once.
#pragma once

#include <cstddef>
#include <vector>

#include "graph/resize.h"

namespace detector::opencl {

/// The room that any picture needs, in whole words.
std::size_t picture_bytes(const Shape& input);

class PicturePacker {
 public:
  /// Returns how many of the `picture_bytes` at `to` it has used.
  std::size_t pack(const ImageView& frame, const Shape& input, const Preprocessing& preprocessing, unsigned char* to);

 private:
  std::vector<int> rows_, columns_;  ///< Those of the frame that are copied.
};

}  // namespace detector::opencl
