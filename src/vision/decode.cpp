#include "vision/decode.h"

#include <sys/stat.h>

#include <algorithm>
#include <limits>
#include <new>

#include "base/error.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/opencv_module.h"
#include "base/text.h"
#include "build_config.h"
#include "graph/resize.h"
#include "vision/byte_reader.h"
#include "vision/exif.h"
#include "vision/fallback_decoder.h"
#include "vision/image_header.h"
#include "vision/libjpeg.h"
#include "vision/pixels.h"
#include "vision/stb_decode.h"
#include "vision/tiff.h"

namespace detector {
namespace {

constexpr std::size_t kMaxFileBytes = std::numeric_limits<int>::max();  // stb and OpenCV count in ints.
constexpr std::size_t kMaxPipedBytes = std::size_t{256} << 20;
constexpr std::size_t kLargeFileBytes = std::size_t{32} << 20;

// stb ignores the largest value that the header gives, and misreads 16-bit samples.
void decode_pnm(std::string_view bytes, const ImageHeader& header, Image& image) {
  ImageView stored = {reinterpret_cast<const std::uint8_t*>(bytes.data()) + header.data_offset,
                      static_cast<int>(header.width), static_cast<int>(header.height),
                      header.channels == 1 ? PixelFormat::grey : PixelFormat::rgb};
  std::vector<std::uint8_t> scaled;
  if (header.white != 0xFF) {
    const ByteReader file = {bytes.substr(header.data_offset)};
    const std::size_t sample_size = header.white > 0xFF ? 2 : 1;
    const auto white = static_cast<std::uint64_t>(header.white);
    scaled.resize(header.width * header.height * header.channels);
    for (std::size_t i = 0; i < scaled.size(); ++i) {
      const std::uint64_t sample = std::min(file.number(i * sample_size, sample_size), white);
      scaled[i] = static_cast<std::uint8_t>((sample * 0xFF + white / 2) / white);
    }
    stored.pixels = scaled.data();
  }
  convert_pixels(stored, image);
}

void divide_by_alpha(std::vector<std::uint8_t>& rgba) {
  for (auto pixel = rgba.begin(); pixel != rgba.end(); pixel += 4) {
    for (int c = 0; c < 3 && pixel[3] != 0; ++c) {
      pixel[c] = static_cast<std::uint8_t>(std::min(255, (pixel[c] * 255 + pixel[3] / 2) / pixel[3]));
    }
  }
}

// OpenCV turns some formats, depending on its version, and multiplies a TIFF's colours by their alpha. It is shown a
// file that claims to need neither, and so gives the pixels as they are stored.
void decode_in_module(std::string_view bytes, const ImageHeader& header, const std::string& name, Image& image) {
  std::string plain(bytes);
  if (header.exif_tag_offset != 0 && header.orientation != 1) plain.replace(header.exif_tag_offset, 4, "JUNK");
  const TiffDirectory tiff(bytes);
  const std::uint64_t alpha = tiff.value(TiffTag::extra_samples);
  tiff.set_value(TiffTag::orientation, 1, plain);
  if (alpha == kStraightAlpha) tiff.set_value(TiffTag::extra_samples, kPremultipliedAlpha, plain);

  const int channels = alpha == kPremultipliedAlpha ? 4 : bytes_per_pixel(image.format);
  Image stored;
  try {
    stored = decode_with_opencv(reinterpret_cast<const std::uint8_t*>(plain.data()), plain.size(), name, header.kind,
                                channels);
  } catch (const Error&) {
    if (!header.animated) throw;
    // Some versions of OpenCV give its first frame.
    throw Error({name}, "this is an animated WebP, which this build cannot read",
                "save a frame as PNG, or the animation as GIF for the demo command");
  }
  if (alpha == kPremultipliedAlpha) divide_by_alpha(stored.pixels);
  if (stored.format != image.format) {
    Image converted = {0, 0, image.format};
    convert_pixels(stored.view(), converted);
    stored = std::move(converted);
  }
  turn_upright(stored.view(), header.orientation, image);
}

ImageMemory memory_for(const ImageHeader& header, PixelFormat format, std::size_t file_size) {
  const std::size_t pixels = header.width * header.height * bytes_per_pixel(format);
  return {pixels, pixels + header.working_bytes + file_size};
}

// Asking the system takes longer than a small picture does.
void check_memory(const ImageHeader& header, const Image& image, const std::string& name) {
  const ImageMemory memory = memory_for(header, image.format, 0);
  const std::size_t needed = memory.peak - std::min(memory.pixels, image.pixels.capacity());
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

FallbackDecoder fallback_decoder = nullptr;

bool lacks_decoder(const ImageHeader& header) {
  return (header.decoder == ImageDecoder::stb && DETECTOR_STB == 0) ||
         (header.decoder == ImageDecoder::opencv && DETECTOR_OPENCV == 0);
}

void decode(std::string_view file, const ImageHeader& header, const std::string& name, PixelFormat format,
            Image& image) {
  if (file.size() > kMaxFileBytes)
    throw Error({name}, "the file is larger than the limit of 2 GB", "shrink the picture");
  image.format = format;
  check_memory(header, image, name);
  try {
    if (fallback_decoder != nullptr && lacks_decoder(header)) return fallback_decoder(file, name, image);
    switch (header.decoder) {
      case ImageDecoder::libjpeg:
        if constexpr (DETECTOR_LIBJPEG != 0) decode_with_libjpeg(file, header, name, image);
        return;
      case ImageDecoder::stb:
        if constexpr (DETECTOR_STB != 0) return decode_with_stb(file, header, name, image);
        throw Error({name}, concat("reading ", header.kind, " needs stb_image"), "install libstb-dev and build again");
      case ImageDecoder::pnm: return decode_pnm(file, header, image);
      case ImageDecoder::opencv: return decode_in_module(file, header, name, image);
    }
  } catch (const std::bad_alloc&) {
    fail_memory(name);
  }
}

void load(const std::string& path, int channels, std::string& file, Image& image) {
  const PixelFormat format = format_for_network(channels, path);
  struct stat status {};
  const bool regular = stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  try {
    // A large file that is no picture, or has too many pixels, is refused without reading it into memory.
    if (regular && static_cast<std::size_t>(status.st_size) > kLargeFileBytes)
      peek_image_header(RandomAccessFile(path));
    read_file_into(path, regular ? kMaxFileBytes : kMaxPipedBytes, file);
  } catch (const std::bad_alloc&) {
    fail_memory(path);
  }
  decode_image_into(file, path, format, image);
}

}  // namespace

void set_fallback_decoder(FallbackDecoder decoder) { fallback_decoder = decoder; }

PixelFormat format_for_network(int channels, const std::string& name) {
  if (channels < 1 || channels > kMaxPictureChannels) {
    throw Error({name},
                concat("a picture has 1 to ", kMaxPictureChannels, " channels, but ", channels, " are asked for"),
                "give such a network tensors instead of pictures");
  }
  return channels == 1 ? PixelFormat::grey : channels == 3 ? PixelFormat::rgb : PixelFormat::rgba;
}

void decode_image_into(std::string_view file, const std::string& name, PixelFormat format, Image& image) {
  decode(file, read_image_header(file, name), name, format, image);
}

bool decode_image_if_supported(std::string_view file, const std::string& name, PixelFormat format, Image& image) {
  const ImageHeader header = read_image_header(file, name);
  if (lacks_decoder(header)) return false;
  decode(file, header, name, format, image);
  return true;
}

void load_image_into(const std::string& path, int channels, Image& image) {
  thread_local std::string kept;
  std::string file = std::move(kept);
  load(path, channels, file, image);
  if (file.capacity() <= kLargeFileBytes) kept = std::move(file);
}

ImageMemory estimate_image_memory(const std::string& path, int channels) {
  if (is_stream(path)) return {};  // Even opening a pipe and closing it again can end its writer.
  try {
    const RandomAccessFile file(path);
    return memory_for(peek_image_header(file), format_for_network(channels, path), file.size());
  } catch (const Error&) {
    return {};
  } catch (const std::bad_alloc&) {
    return {};
  }
}

Image decode_image(const std::uint8_t* bytes, std::size_t size, const std::string& name, int channels) {
  Image image;
  decode_image_into({reinterpret_cast<const char*>(bytes), size}, name, format_for_network(channels, name), image);
  return image;
}

Image load_image(const std::string& path, int channels) {
  std::string file;
  Image image;
  load(path, channels, file, image);
  return image;
}

}  // namespace detector
