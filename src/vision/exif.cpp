#include "vision/exif.h"

#include <cstddef>
#include <cstring>

#include "graph/resize.h"
#include "vision/byte_reader.h"

namespace detector {

std::uint64_t tiff_tag(std::string_view tiff, unsigned tag) {
  constexpr unsigned kClassic = 42;
  constexpr unsigned kBig = 43;
  const ByteReader file = {tiff, tiff.substr(0, 2) == "MM"};
  const std::uint64_t version = file.number(2, 2);
  if ((!file.big_endian && !file.has_text(0, "II")) || (version != kClassic && version != kBig)) return 0;

  const std::size_t word = version == kBig ? 8 : 4;
  const std::size_t count_size = version == kBig ? 8 : 2;
  const std::size_t entry_size = 4 + 2 * word;  // Tag, type, count, value.
  const std::uint64_t directory = file.number(word, word);
  std::uint64_t entry = directory + count_size;
  for (std::uint64_t left = file.number(directory, count_size); left > 0 && file.holds(entry, entry_size); --left) {
    if (file.number(entry, 2) == tag) {
      const std::uint64_t type = file.number(entry + 2, 2);
      const std::size_t size = type == 1 ? 1 : type == 3 ? 2 : type == 4 ? 4 : type == 16 ? 8 : 0;
      const bool in_place = file.number(entry + 4, word) * size <= word;
      return file.number(in_place ? entry + 4 + word : file.number(entry + 4 + word, word), size);
    }
    entry += entry_size;
  }
  return 0;
}

int exif_orientation(std::string_view exif) {
  constexpr unsigned kOrientationTag = 274;
  constexpr std::size_t kPrefixSize = 6;
  if (exif.size() >= kPrefixSize && exif.substr(0, 4) == "Exif") exif.remove_prefix(kPrefixSize);
  const std::uint64_t orientation = tiff_tag(exif, kOrientationTag);
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

Image turn_upright(const ImageView& stored, int orientation) {
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const std::ptrdiff_t pixel = bytes_per_pixel(stored.format);
  const auto row = static_cast<std::ptrdiff_t>(row_bytes(stored));
  const std::ptrdiff_t origin =
      (from_right ? stored.width - 1 : 0) * pixel + (from_bottom ? stored.height - 1 : 0) * row;
  const std::ptrdiff_t next_column = from_right ? -pixel : pixel;
  const std::ptrdiff_t next_row = from_bottom ? -row : row;
  const std::ptrdiff_t across = transposed ? next_row : next_column;
  const std::ptrdiff_t down = transposed ? next_column : next_row;

  Image image = {transposed ? stored.height : stored.width, transposed ? stored.width : stored.height, stored.format};
  const std::size_t packed_row = row_bytes(image.view());
  image.pixels.resize(packed_row * image.height);
  for (int y = 0; y < image.height; ++y) {
    const std::uint8_t* source = stored.pixels + origin + y * down;
    std::uint8_t* target = image.pixels.data() + y * packed_row;
    if (across == pixel) {
      std::memcpy(target, source, packed_row);
      continue;
    }
    for (int x = 0; x < image.width; ++x) {
      for (int c = 0; c < pixel; ++c) *target++ = source[x * across + c];
    }
  }
  return image;
}

}  // namespace detector
