#include "detector/image.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <new>
#include <string_view>

#include "base/error.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/opencv_module.h"
#include "base/text.h"
#include "graph/resize.h"
#include "vision/byte_reader.h"
#include "vision/exif.h"
#include "vision/image_header.h"
#include "vision/stb_decode.h"

namespace detector {
namespace {

constexpr std::size_t kMaxFileBytes = std::numeric_limits<int>::max();  // Both decoders count in ints.
constexpr std::size_t kMaxPipedBytes = std::size_t{256} << 20;
constexpr std::size_t kLargeFileBytes = std::size_t{32} << 20;

// stb ignores the largest value that the header gives, and misreads 16-bit samples.
Image decode_pnm(std::string_view bytes, const ImageHeader& header, int channels) {
  const ByteReader file = {bytes};
  const std::size_t sample_size = header.white > 0xFF ? 2 : 1;
  const auto white = static_cast<std::uint64_t>(header.white);
  const PixelFormat stored = header.channels == 1 ? PixelFormat::grey : PixelFormat::rgb;
  Image image = {static_cast<int>(header.width), static_cast<int>(header.height),
                 channels == 1 ? PixelFormat::grey : PixelFormat::rgb};
  image.pixels.resize(header.width * header.height * channels);
  std::size_t at = header.data_offset;
  for (auto target = image.pixels.begin(); target != image.pixels.end();) {
    std::uint8_t pixel[3] = {};
    for (int c = 0; c < header.channels; ++c, at += sample_size) {
      const std::uint64_t sample = std::min(file.number(at, sample_size), white);
      pixel[c] = static_cast<std::uint8_t>(white == 0xFF ? sample : (sample * 0xFF + white / 2) / white);
    }
    for (int c = 0; c < channels; ++c) *target++ = static_cast<std::uint8_t>(pixel_channel(pixel, stored, channels, c));
  }
  return image;
}

Image decode_in_module(std::string_view bytes, const ImageHeader& header, const std::string& name, int channels) {
  const auto decode = [&](std::string_view file) {
    return decode_with_opencv(reinterpret_cast<const std::uint8_t*>(file.data()), file.size(), name, header.kind,
                              channels);
  };
  if (header.orientation == 1) return decode(bytes);
  // Whether OpenCV applies EXIF depends on its version and the format, so it is shown none.
  std::string plain(bytes);
  plain.replace(header.exif_tag_offset, 4, "JUNK");
  return turn_upright(decode(plain).view(), header.orientation);
}

// Refuses a file without reading it into memory. Its start mostly tells, but a TIFF often gives its size at the end.
// Nothing is decoded from the mapping, which would end the process if a camera rewrote the file meanwhile.
void screen_large_file(const std::string& path) {
  std::string start(std::size_t{1} << 20, 0);
  if (!std::ifstream(path, std::ios::binary).read(start.data(), static_cast<std::streamsize>(start.size()))) return;
  try {
    read_image_header(start, path);
  } catch (const DamagedImage&) {
    read_image_header(MappedFile(path).bytes(), path);
  }
}

// The decoder's pixels and our upright copy exist together. Asking the system takes longer than a small picture does.
void check_memory(const ImageHeader& header, int channels, const std::string& name) {
  const std::size_t needed = 2 * header.width * header.height * channels;
  const std::size_t available = needed > 4 * kLargeFileBytes ? available_memory() : needed;
  if (needed <= available) return;
  throw Error(
      {name},
      concat("a picture of ", header.width, "x", header.height, " needs ", describe_bytes(static_cast<double>(needed)),
             " of memory, but ", describe_bytes(static_cast<double>(available)), " are available"),
      "shrink it, or free some memory");
}

[[noreturn]] void fail_memory(const std::string& name) {
  throw Error({name}, "there is not enough memory for the picture", "shrink it, or free some memory");
}

}  // namespace

Image decode_image(const std::uint8_t* bytes, std::size_t size, const std::string& name, int channels) {
  if (channels != 1 && channels != 3) {
    throw Error({name}, concat("a picture has 1 or 3 channels, but ", channels, " are asked for"),
                "give such a network tensors instead of pictures");
  }
  const std::string_view file(reinterpret_cast<const char*>(bytes), size);
  const ImageHeader header = read_image_header(file, name);
  if (size > kMaxFileBytes) throw Error({name}, "the file is larger than the limit of 2 GB", "shrink the picture");
  check_memory(header, channels, name);
  try {
    if (header.decoder == ImageDecoder::stb) return decode_with_stb(file, header, name, channels);
    if (header.decoder == ImageDecoder::pnm) return decode_pnm(file, header, channels);
    return decode_in_module(file, header, name, channels);
  } catch (const std::bad_alloc&) {
    fail_memory(name);
  }
}

Image load_image(const std::string& path, int channels) {
  struct stat status {};
  const bool regular = stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  if (regular && static_cast<std::size_t>(status.st_size) > kLargeFileBytes) screen_large_file(path);
  try {
    const std::string bytes = read_file(path, regular ? kMaxFileBytes : kMaxPipedBytes);
    return decode_image(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), path, channels);
  } catch (const std::bad_alloc&) {
    fail_memory(path);
  }
}

}  // namespace detector
