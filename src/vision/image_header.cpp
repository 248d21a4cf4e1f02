#include "vision/image_header.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "build_config.h"
#include "vision/byte_reader.h"
#include "vision/exif.h"
#include "vision/tiff.h"

namespace detector {
namespace {

using namespace std::string_view_literals;

// In the low bits of a JPEG frame's marker. Less is sequential; more is lossless or hierarchical.
constexpr std::uint64_t kProgressive = 2;

std::uint32_t crc32(std::string_view bytes) {
  static constexpr std::array<std::uint32_t, 256> kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) table[byte] = (table[byte] >> 1) ^ ((table[byte] & 1) * 0xEDB88320U);
    }
    return table;
  }();
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) crc = kTable[(crc ^ static_cast<std::uint8_t>(byte)) & 0xFF] ^ (crc >> 8);
  return ~crc;
}

class HeaderReader {
 public:
  HeaderReader(std::string_view bytes, const std::string& name)
      : big_{bytes, true}, little_{bytes, false}, name_(name) {}
  explicit HeaderReader(const RandomAccessFile& file) : HeaderReader({}, file.path()) {
    file_ = &file;
    read_more();
  }

  ImageHeader read() {
    const auto starts = [&](std::string_view magic) { return big_.has_text(0, magic); };
    if (starts("\xFF\xD8")) {
      read_jpeg();
    } else if (starts("\x89PNG\r\n\x1A\n")) {
      read_png();
    } else if (starts("BM")) {
      read_bmp();
    } else if (starts("GIF8")) {
      header_.kind = "GIF";
      set_size(little_.number(6, 2), little_.number(8, 2));
    } else if (starts("P5") || starts("P6")) {
      read_pnm();
    } else if (starts("II*\0"sv) || starts("MM\0*"sv) || starts("II+\0"sv) || starts("MM\0+"sv)) {
      read_tiff();
    } else if (starts("RIFF") && big_.has_text(8, "WEBP")) {
      read_webp();
    } else if (looks_like_tga()) {
      read_tga();
    } else {
      fail_unknown();
    }
    check_sides();
    // OpenCV is given a copy of the file, and its pixels are copied once more.
    if (header_.decoder == ImageDecoder::opencv) header_.working_bytes = 2 * header_.working_bytes + size();
    return header_;
  }

 private:
  bool peeks() const { return file_ != nullptr; }
  std::size_t size() const { return peeks() ? file_->size() : big_.bytes.size(); }

  // Doubles the part of the file that a peek has read, if it can. Earlier views of the bytes are then invalid.
  bool read_more() {
    constexpr std::size_t kFirstBytes = std::size_t{128} << 10;
    constexpr std::size_t kMostBytes = std::size_t{64} << 20;
    if (!peeks() || start_.size() >= std::min(size(), kMostBytes)) return false;
    start_ += file_->read_up_to(start_.size(), std::max(start_.size(), kFirstBytes));
    big_.bytes = little_.bytes = start_;
    return true;
  }

  void require_in_file(std::uint64_t at, std::uint64_t count) const {
    if (at > size() || count > size() - at) fail_short();
  }

  void require_read(std::uint64_t at, std::uint64_t count) {
    require_in_file(at, count);
    while (!big_.holds(at, count)) {
      if (!read_more()) fail("its header is too long");
    }
  }

  [[noreturn]] void fail(const std::string& cause) const { fail_damaged_image(name_, header_.kind, cause); }
  [[noreturn]] void fail_short() const { fail(concat("it ends early, after ", size(), " bytes")); }

  [[noreturn]] void fail_variant(const std::string& with) const {
    throw Error({name_}, concat("a ", header_.kind, " picture with ", with, " cannot be read"),
                "save it as PNG or JPEG");
  }
  [[noreturn]] void fail_depth(std::uint64_t bits) const { fail_variant(concat(bits, "-bit pixels")); }

  [[noreturn]] void fail_unknown() const {
    if (size() == 0) throw Error({name_}, "the file is empty", "copy or download the picture again");
    if (big_.has_text(0, "version https://git-lfs")) {
      throw Error({name_}, "this is a Git LFS pointer, not a picture", "run git lfs pull");
    }
    if (big_.has_text(0, "<"))
      throw Error({name_}, "this is HTML or XML, not a picture", "download the picture itself");
    const bool boxed = big_.has_text(4, "ftyp");
    const bool still = boxed && (big_.has_text(8, "hei") || big_.has_text(8, "mif1") || big_.has_text(8, "avif"));
    if (still) throw Error({name_}, "HEIC and AVIF pictures cannot be read", "convert it to JPEG or PNG");
    if (boxed || big_.has_text(8, "AVI ") || big_.has_text(0, "\x1A\x45\xDF\xA3")) {
      throw Error({name_}, "this is a video, not a picture", "use the demo command");
    }
    throw Error({name_}, "this is not a JPEG, PNG, BMP, GIF, TGA, binary PPM or PGM, TIFF or WebP picture",
                "check that it is the right file, or convert it");
  }

  void set_size(std::uint64_t width, std::uint64_t height) {
    if (width == 0 || height == 0) fail(concat("its header gives a size of ", width, "x", height));
    if (width > kMaxImagePixels / height) {
      throw OversizedImage({name_},
                           concat("the picture has ", width, "x", height, " pixels, more than the limit of ",
                                  kMaxImagePixels / 1'000'000, " megapixels"),
                           "shrink it or cut it into parts");
    }
    header_.width = width;
    header_.height = height;
    header_.working_bytes = width * height * 4;  // A copy of the pixels, unless the format's reader knows better.
  }

  // The limits are STBI_MAX_DIMENSIONS and OPENCV_IO_MAX_IMAGE_WIDTH. Beyond them, those libraries report damage.
  void check_sides() const {
    if (header_.decoder != ImageDecoder::stb && header_.decoder != ImageDecoder::opencv) return;
    const std::uint64_t limit = header_.decoder == ImageDecoder::stb ? 1 << 24 : 1 << 20;
    if (std::max(header_.width, header_.height) <= limit) return;
    throw OversizedImage({name_},
                         concat("the picture has ", header_.width, "x", header_.height,
                                " pixels, but the limit for a side of this ", header_.kind, " is ", limit),
                         "shrink it or cut it into parts");
  }

  // Keeps a few bytes from claiming a gigabyte of memory.
  void require_bytes_for_pixels(std::uint64_t most_pixels_per_byte) const {
    if (header_.width * header_.height / most_pixels_per_byte <= size()) return;
    fail(concat(size(), " bytes cannot hold ", header_.width, "x", header_.height, " pixels"));
  }

  void read_exif(std::size_t tag_offset, std::string_view exif) {
    if (header_.exif_tag_offset != 0) return;
    header_.exif_tag_offset = tag_offset;
    header_.orientation = exif_orientation(exif);
  }

  void read_jpeg() {
    enum : std::uint8_t {
      kHuffman = 0xC4,
      kArithmetic = 0xCC,
      kStart = 0xD8,
      kEnd = 0xD9,
      kScan = 0xDA,
      kRestartInterval = 0xDD,
      kApp1 = 0xE1
    };
    header_.kind = "JPEG";
    bool scanned = false;
    bool only_scan = false;
    bool restarts = false;
    std::uint64_t sequential_components = 0;
    for (std::size_t at = 2;;) {
      while (!big_.holds(big_.bytes.find('\xFF', at), 4) && read_more()) continue;
      at = big_.bytes.find('\xFF', at);
      if (!big_.holds(at, 2)) {
        // stb does not notice a file that is cut between two scans, or at a restart marker.
        header_.lacks_end_marker = only_scan && !restarts && header_.decoder == ImageDecoder::stb;
        if (header_.lacks_end_marker) break;
        fail_short();
      }
      const std::uint64_t marker = big_.number(++at, 1);
      if (marker == kEnd) break;
      // Stuffed bytes, padding and restarts have no length.
      if (marker <= 1 || marker == 0xFF || (marker >= 0xD0 && marker <= kStart)) continue;
      const std::uint64_t length = std::max<std::uint64_t>(big_.number(++at, 2), 2);  // The length counts itself.
      require_read(at, length);
      const ByteReader segment = {big_.slice(at + 2, length - 2)};
      if (marker == kHuffman) {
        check_huffman_tables(segment);
      } else if (marker == kRestartInterval) {
        restarts = segment.number(0, 2) != 0;
      } else if (marker == kApp1 && segment.has_text(0, "Exif\0"sv)) {
        read_exif(at + 2, segment.bytes);
      } else if (marker >> 4 == 0xC && marker != kArithmetic && header_.width == 0) {
        read_jpeg_frame(marker, segment);
        if ((marker & 7) != kProgressive) sequential_components = segment.number(5, 1);
      } else if (marker == kScan && !scanned) {
        scanned = true;
        only_scan = segment.number(0, 1) == sequential_components;
        if (only_scan && header_.decoder == ImageDecoder::libjpeg)
          header_.working_bytes = header_.width * kStripRows * 8;
        // libjpeg tells by itself whether the scans are whole. The others need the end marker as a sign of that.
        if (peeks() || header_.decoder == ImageDecoder::libjpeg) break;
      }
      at += length;
    }
    if (header_.width == 0 || !scanned) fail("it holds no picture data");
  }

  void read_jpeg_frame(std::uint64_t marker, const ByteReader& frame) {
    set_size(frame.number(3, 2), frame.number(1, 2));
    const bool arithmetic = (marker & 8) != 0;
    const std::uint64_t process = marker & 7;
    if (process > kProgressive || frame.number(0, 1) != 8) {
      header_.decoder = ImageDecoder::opencv;
    } else if (DETECTOR_LIBJPEG != 0 && std::max(header_.width, header_.height) <= kMaxJpegSide) {
      header_.decoder = ImageDecoder::libjpeg;
    } else {
      header_.decoder = arithmetic ? ImageDecoder::opencv : ImageDecoder::stb;
    }
    // Huffman coding spends a bit or more on each block.
    if (!arithmetic && process <= kProgressive) require_bytes_for_pixels(1024);

    // Several scans are gathered as coefficients, of 2 bytes for each sample.
    std::uint64_t samples = 0;
    std::uint64_t most_samples = 1;
    for (std::uint64_t c = 0; c < frame.number(5, 1); ++c) {
      const std::uint64_t sampling = frame.number(7 + 3 * c, 1);
      samples += (sampling >> 4) * (sampling & 15);
      most_samples = std::max(most_samples, (sampling >> 4) * (sampling & 15));
    }
    const std::size_t coefficients = header_.width * header_.height * 2 * samples / most_samples;
    header_.working_bytes = coefficients + (header_.decoder == ImageDecoder::libjpeg ? 0 : header_.working_bytes);
  }

  // stb before 2.28 writes past its tables if one has more than 256 codes.
  void check_huffman_tables(const ByteReader& segment) const {
    constexpr std::size_t kLengths = 16;
    for (std::size_t at = 0; at < segment.bytes.size();) {
      std::size_t codes = 0;
      for (std::size_t i = 1; i <= kLengths; ++i) codes += segment.number(at + i, 1);
      at += 1 + kLengths + codes;
      if (codes > 256 || at > segment.bytes.size()) fail("a Huffman table is too long");
    }
  }

  void read_png() {
    header_.kind = "PNG";
    for (std::uint64_t at = 8;;) {
      const std::uint64_t length = big_.number(at, 4);
      require_read(at, length + 12);
      const std::string_view type = big_.slice(at + 4, 4);
      if (type == "IEND") break;
      if (type == "IHDR" && header_.width == 0) {
        set_size(big_.number(at + 8, 4), big_.number(at + 12, 4));
        // stb holds the inflated rows and the pixels together, of up to four samples of the file's depth.
        header_.working_bytes *= big_.number(at + 16, 1) == 16 ? 4 : 2;
        if (peeks()) break;
      }
      if (type == "eXIf") read_exif(at + 4, big_.slice(at + 8, length));
      const bool critical = type == "IHDR" || type == "PLTE" || type == "IDAT";
      if (critical && crc32(big_.slice(at + 4, length + 4)) != big_.number(at + 8 + length, 4)) {
        fail(concat("the checksum of its ", type, " chunk is wrong"));
      }
      at += length + 12;
    }
    if (header_.width == 0) fail("it has no header");
    require_bytes_for_pixels(std::uint64_t{8} * 1032);  // A bit for each pixel, at deflate's best ratio.
  }

  void read_bmp() {
    constexpr std::uint64_t kOs2HeaderSize = 12;
    header_.kind = "BMP";
    const bool os2 = little_.number(14, 4) == kOs2HeaderSize;
    require_read(0, os2 ? 26 : 54);
    const auto side = [&](std::size_t at) { return std::llabs(static_cast<std::int32_t>(little_.number(at, 4))); };
    set_size(os2 ? little_.number(18, 2) : side(18), os2 ? little_.number(20, 2) : side(22));
    const std::uint64_t compression = os2 ? 0 : little_.number(30, 4);
    const std::uint64_t bits = little_.number(os2 ? 24 : 28, 2);
    if (compression == 4 || compression == 5) fail_variant(compression == 4 ? "a JPEG inside" : "a PNG inside");
    if (bits == 2 || bits == 64) fail_depth(bits);
    const bool run_lengths = compression == 1 || compression == 2;
    if (run_lengths || (os2 && bits <= 8)) header_.decoder = ImageDecoder::opencv;  // stb misreads OS/2's palette.
    if (run_lengths) return;
    const std::uint64_t row = (header_.width * bits + 7) / 8;
    require_in_file(little_.number(10, 4), (row + 3) / 4 * 4 * (header_.height - 1) + row);
    require_bytes_for_pixels(8);
  }

  void read_pnm() {
    header_.kind = "PNM";
    header_.decoder = ImageDecoder::pnm;
    header_.channels = big_.has_text(0, "P6") ? 3 : 1;
    const std::string_view text = big_.bytes;
    std::size_t at = 2;
    std::uint64_t fields[3] = {};
    for (std::uint64_t& field : fields) {
      constexpr std::uint64_t kHuge = 1'000'000'000'000;
      while ((at = text.find_first_not_of(" \t\r\n", at)) < text.size() && text[at] == '#') at = text.find('\n', at);
      for (; at < text.size() && text[at] >= '0' && text[at] <= '9'; ++at) {
        field = std::min(field * 10 + (text[at] - '0'), kHuge);
      }
    }
    if (at >= text.size()) return read_more() ? read_pnm() : fail_short();
    set_size(fields[0], fields[1]);
    if (fields[2] == 0 || fields[2] > 0xFFFF) fail(concat("its header gives ", fields[2], " as the largest value"));
    header_.white = static_cast<int>(fields[2]);
    header_.data_offset = at + 1;
    const std::uint64_t samples = header_.width * header_.height * header_.channels;
    require_in_file(header_.data_offset, samples * (header_.white > 0xFF ? 2 : 1));
  }

  void read_tiff() {
    header_.kind = "TIFF";
    header_.decoder = ImageDecoder::opencv;
    const std::string excerpt = peeks() ? TiffDirectory::excerpt(*file_) : "";
    const TiffDirectory directory(peeks() ? excerpt : big_.bytes);
    if (directory.value(TiffTag::width) == 0) fail("its directory is missing");
    if (!peeks() && !directory.is_whole()) fail_short();
    set_size(directory.value(TiffTag::width), directory.value(TiffTag::height));
    header_.orientation = exif_orientation(big_.bytes);
  }

  void read_webp() {
    header_.kind = "WebP";
    header_.decoder = ImageDecoder::opencv;
    require_in_file(8, little_.number(4, 4));
    if (little_.has_text(12, "VP8X")) {
      set_size(little_.number(24, 3) + 1, little_.number(27, 3) + 1);
      header_.animated = (little_.number(20, 1) & 2) != 0;
    } else if (little_.has_text(12, "VP8L")) {
      set_size((little_.number(21, 4) & 0x3FFF) + 1, (little_.number(21, 4) >> 14 & 0x3FFF) + 1);
    } else {
      set_size(little_.number(26, 2) & 0x3FFF, little_.number(28, 2) & 0x3FFF);
    }
    for (std::uint64_t at = 12; little_.holds(at, 8);) {
      const std::uint64_t length = little_.number(at + 4, 4);
      if (little_.has_text(at, "EXIF")) read_exif(at, little_.slice(at + 8, length));
      at += 8 + length + length % 2;
    }
  }

  // TGA has no signature, only fields with few valid values.
  bool looks_like_tga() const {
    const std::uint64_t has_palette = little_.number(1, 1);
    const std::uint64_t type = little_.number(2, 1) & ~8U;
    const std::uint64_t bits = little_.number(16, 1);
    return has_palette == (type == 1 ? 1 : 0) && type >= 1 && type <= 3 &&
           (bits == 1 || bits == 2 || bits == 4 || bits == 8 || bits == 15 || bits == 16 || bits == 24 || bits == 32);
  }

  void read_tga() {
    constexpr std::size_t kHeaderSize = 18;
    header_.kind = "TGA";
    set_size(little_.number(12, 2), little_.number(14, 2));
    const std::uint64_t bits = little_.number(16, 1);
    if (bits < 8) fail_depth(bits);
    const bool run_lengths = (little_.number(2, 1) & 8) != 0;
    const std::uint64_t data = header_.width * header_.height * ((bits + 7) / 8);
    if (!run_lengths) require_in_file(kHeaderSize + little_.number(0, 1), data);
    require_bytes_for_pixels(64);
  }

  ByteReader big_;
  ByteReader little_;
  const std::string& name_;
  const RandomAccessFile* file_ = nullptr;  // Only for a peek,
  std::string start_;                       // which has read this much of it.
  ImageHeader header_;
};

}  // namespace

ImageHeader read_image_header(std::string_view bytes, const std::string& name) {
  return HeaderReader(bytes, name).read();
}

ImageHeader peek_image_header(const RandomAccessFile& file) { return HeaderReader(file).read(); }

void fail_damaged_image(const std::string& name, const char* kind, const std::string& cause) {
  throw DamagedImage({name}, concat("the ", kind, " file is damaged: ", cause), "copy or save the picture again");
}

}  // namespace detector
