#include "video/container.h"

#include <cstddef>
#include <cstdlib>

namespace detector::video {
namespace {

std::string_view part(std::string_view bytes, std::uint64_t offset, std::uint64_t size = std::string_view::npos) {
  return offset < bytes.size() ? bytes.substr(offset, size) : std::string_view();
}

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

/// ISO 14496-12, 4.2.
struct Mp4Box {
  std::string_view type;
  std::string_view body;      // As much of it as there is.
  std::uint64_t missing = 0;  // The bytes of it that there are not.
};

/// Moves the first box of `rest` into `box`, if there is one.
bool take_box(std::string_view& rest, Mp4Box& box) {
  if (rest.size() < 8) return false;
  std::uint64_t size = big_endian(part(rest, 0, 4));
  const std::uint64_t header = size == 1 ? 16 : 8;
  if (size == 1) size = big_endian(part(rest, 8, 8));
  if (size == 0) size = rest.size();
  if (size < header) return false;
  box = {part(rest, 4, 4), part(rest, header, size - header), size > rest.size() ? size - rest.size() : 0};
  rest = part(rest, size);
  return true;
}

std::string_view child(std::string_view rest, std::string_view type) {
  for (Mp4Box box; take_box(rest, box);)
    if (box.type == type) return box.body;
  return {};
}

/// The matrix of a track header maps (x, y) to (a x + c y, b x + d y), with y pointing down.
int track_rotation(std::string_view header) {
  const std::size_t matrix = part(header, 0, 1) == "\1" ? 52 : 40;  // Version 1 has 64-bit times.
  const auto entry = [&](std::size_t index) -> std::int64_t {
    return static_cast<std::int32_t>(big_endian(part(header, matrix + 4 * index, 4)));
  };
  const std::int64_t a = entry(0);
  const std::int64_t b = entry(1);
  if (std::abs(b) > std::abs(a)) return b > 0 ? 90 : 270;
  return a < 0 && entry(4) < 0 ? 180 : 0;
}

Container inspect_mp4(std::string_view file) {
  Container container{true, file.size(), std::nullopt};
  // Cameras append trailers of their own, so only the boxes that hold the video are believed.
  std::string_view rest = file;
  for (Mp4Box box; take_box(rest, box);)
    if (box.type == "mdat" || box.type == "moov" || box.type == "moof") container.declared_bytes += box.missing;
  rest = child(file, "moov");
  for (Mp4Box box; !container.clockwise && take_box(rest, box);)
    if (box.type == "trak" && part(child(child(box.body, "mdia"), "hdlr"), 8, 4) == "vide")
      container.clockwise = track_rotation(child(box.body, "tkhd"));
  return container;
}

/// A large AVI is several RIFF chunks, end to end.
Container inspect_avi(std::string_view file) {
  std::uint64_t end = 0;
  for (std::uint64_t start = 0; part(file, start, 4) == "RIFF"; start = end + end % 2) {
    const std::uint32_t size = __builtin_bswap32(static_cast<std::uint32_t>(big_endian(part(file, start + 4, 4))));
    if (size == 0xFFFFFFFF) return {true, file.size(), std::nullopt};  // It was written to a pipe.
    end = start + 8 + size;
  }
  return {true, end, std::nullopt};
}

/// An EBML header and then a segment. Each has a 4-byte id, and a size whose leading zeros give its own length.
Container inspect_matroska(std::string_view file) {
  std::uint64_t end = 0;
  for (const std::string_view id : {"\x1A\x45\xDF\xA3", "\x18\x53\x80\x67"}) {
    const auto lead = static_cast<unsigned>(big_endian(part(file, end + 4, 1)));
    if (part(file, end, 4) != id || lead == 0) break;
    const int length = __builtin_clz(lead) - 23;
    const std::uint64_t unknown = (std::uint64_t{1} << (7 * length)) - 1;  // As a live recording leaves it.
    const std::uint64_t size = big_endian(part(file, end + 4, length)) & unknown;
    if (size == unknown) break;
    end += 4 + length + size;
  }
  return {true, end, std::nullopt};
}

}  // namespace

Container inspect_container(std::string_view file) {
  for (const std::string_view type : {"ftyp", "moov", "mdat", "wide"})
    if (part(file, 4, 4) == type) return inspect_mp4(file);
  if (part(file, 0, 4) == "RIFF" && part(file, 8, 4) == "AVI ") return inspect_avi(file);
  if (part(file, 0, 4) == "\x1A\x45\xDF\xA3") return inspect_matroska(file);
  return {};
}

}  // namespace detector::video
