#include "backends/opencl/pictures.h"

#include <cstring>

#include "backends/opencl/kernels/arguments.h"

namespace detector::opencl {
namespace {

// Two rows by two columns of pixels with alpha.
constexpr std::size_t kMostBytesPerInputPixel = 16;

std::size_t header_bytes(const Shape& input) { return sizeof(Picture) + sizeof(Tap) * (input.w + input.h); }

ResizeTap tap_at(int position, int source_size, int target_size, Resampling resampling) {
  if (resampling == Resampling::corners) return resize_tap(position, source_size, target_size);
  const FixedTap tap = centred_tap(position, source_size, target_size);
  return {tap.first, tap.second, static_cast<float>(tap.weight)};
}

// Lists the rows or columns that the taps read, in order.
void list_lines(int source_size, int target_size, Resampling resampling, std::vector<int>& lines) {
  lines.clear();
  for (int position = 0; position < target_size; ++position) {
    const ResizeTap tap = tap_at(position, source_size, target_size, resampling);
    for (const int line : {tap.first, tap.second}) {
      if (lines.empty() || line > lines.back()) lines.push_back(line);
    }
  }
}

// `lines` are the rows or columns that are copied, `stride` bytes apart. If it is empty, all are.
void write_taps(int source_size, int target_size, Resampling resampling, const std::vector<int>& lines,
                std::size_t stride, unsigned char* to) {
  std::size_t place = 0;
  for (int position = 0; position < target_size; ++position, to += sizeof(Tap)) {
    const ResizeTap tap = tap_at(position, source_size, target_size, resampling);
    while (!lines.empty() && lines[place] < tap.first) ++place;
    const std::size_t first = (lines.empty() ? tap.first : place) * stride;
    const Tap packed{static_cast<int>(first), static_cast<int>(first + (tap.second - tap.first) * stride), tap.weight};
    std::memcpy(to, &packed, sizeof packed);
  }
}

template <std::size_t PixelBytes>
void copy_columns(const std::uint8_t* row, const std::vector<int>& columns, unsigned char* to) {
  for (const int column : columns) {
    std::memcpy(to, row + column * PixelBytes, PixelBytes);
    to += PixelBytes;
  }
}

}  // namespace

std::size_t picture_bytes(const Shape& input) { return header_bytes(input) + kMostBytesPerInputPixel * input.pixels(); }

std::size_t PicturePacker::pack(const ImageView& frame, const Shape& input, const Preprocessing& preprocessing,
                                unsigned char* to) {
  const Placement placement = place_picture(frame.width, frame.height, input, preprocessing);
  const Resampling resampling = preprocessing.resampling;
  const std::size_t pixel_bytes = bytes_per_pixel(frame.format);
  list_lines(frame.height, placement.height, resampling, rows_);
  // Whole rows are the quicker to copy, so columns are left out only where they must be.
  columns_.clear();
  if (rows_.size() * frame.width * pixel_bytes > kMostBytesPerInputPixel * input.pixels()) {
    list_lines(frame.width, placement.width, resampling, columns_);
  }
  const std::size_t stride = (columns_.empty() ? frame.width : columns_.size()) * pixel_bytes;

  const bool stored_bgr = frame.format == PixelFormat::bgr || frame.format == PixelFormat::bgra;
  const bool wanted_bgr = preprocessing.bgr && input.c >= 3;
  const Picture picture{placement.left,
                        placement.top,
                        placement.width,
                        placement.height,
                        static_cast<int>(pixel_bytes),
                        stored_bgr == wanted_bgr ? 0 : 2,
                        resampling == Resampling::centres ? 1 : 0,
                        preprocessing.divisor,
                        preprocessing.fill};
  std::memcpy(to, &picture, sizeof picture);
  write_taps(frame.width, placement.width, resampling, columns_, pixel_bytes, to + sizeof picture);
  write_taps(frame.height, placement.height, resampling, rows_, stride, to + sizeof picture + sizeof(Tap) * input.w);

  const auto copy = pixel_bytes == 1 ? copy_columns<1> : pixel_bytes == 3 ? copy_columns<3> : copy_columns<4>;
  std::size_t used = header_bytes(input);
  for (const int y : rows_) {
    const std::uint8_t* row = frame.pixels + row_bytes(frame) * y;
    if (columns_.empty()) {
      std::memcpy(to + used, row, stride);
    } else {
      copy(row, columns_, to + used);
    }
    used += stride;
  }
  return used;
}

}  // namespace detector::opencl
