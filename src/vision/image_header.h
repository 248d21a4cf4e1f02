// What a picture file holds, found without decoding it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/files.h"
#include "detector/error.h"

namespace detector {

enum class ImageDecoder { libjpeg, stb, pnm, opencv };

/// The most that libjpeg, and so nearly any program, reads or writes.
constexpr int kMaxJpegSide = 65500;

struct ImageHeader {
  const char* kind = "";  ///< "JPEG", for messages.
  ImageDecoder decoder = ImageDecoder::stb;
  std::uint64_t width = 0;  ///< As stored, before any turning.
  std::uint64_t height = 0;
  int orientation = 1;              ///< From EXIF data, or a TIFF's own tag.
  std::size_t exif_tag_offset = 0;  ///< Where the name that introduces the EXIF data stands; 0 if nowhere.
  std::size_t working_bytes = 0;    ///< About what the decoder holds beside the file and the upright picture.
  bool lacks_end_marker = false;    ///< Of a JPEG for stb, which must then show that no pixel is missing.
  bool animated = false;            ///< Of a WebP.

  // PNM only.
  int channels = 0;
  int white = 0;  ///< The largest value of a sample.
  std::size_t data_offset = 0;
};

/// Also checks the file's structure, because decoders fill in what is missing instead of failing. Throws Error for a
/// file that is no picture, is cut short or damaged, or has too many pixels.
ImageHeader read_image_header(std::string_view bytes, const std::string& name);

/// Reads little more of the file than the picture's size, so the orientation and any damage may go unseen. Throws
/// Error.
ImageHeader peek_image_header(const RandomAccessFile& file);

class DamagedImage : public Error {
 public:
  using Error::Error;
};

/// It has more than kMaxImagePixels, or a side that is too long for its decoder.
class OversizedImage : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void fail_damaged_image(const std::string& name, const char* kind, const std::string& cause);

}  // namespace detector
