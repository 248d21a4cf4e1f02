// Bringing pictures into the kernels' layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/step.h"
#include "graph/resize.h"

namespace detector::cpu {

/// Resize, letterbox, channel order and scaling in one pass, with the values of `sample_input`.
class Resizer {
 public:
  explicit Resizer(const Shape& input);

  /// The picture must stay valid while its rows are written.
  void aim(const ImageView& image, const Preprocessing& preprocessing);
  /// `out` is the whole input, with its channels innermost.
  void write_rows(const Range& rows, float* out) const;

 private:
  /// Where a column's two source pixels are in a row, in bytes.
  struct Column {
    std::size_t left = 0;
    std::size_t right = 0;
    float weight = 0;
    int fixed_weight = 0;  ///< In its place for Resampling::centres.
  };

  /// Where the network's first channel is in a pixel of the picture.
  int first_colour() const;
  void write_corners_row(int y, float* out) const;
  void write_centres_rows(const Range& rows, float* out) const;
  /// Blends these columns along one row of the picture.
  void blend_columns(int row, const Range& columns, std::int16_t* out) const;

  Shape input_;
  ImageView image_;
  Placement placement_;
  std::vector<Column> columns_;
};

}  // namespace detector::cpu
