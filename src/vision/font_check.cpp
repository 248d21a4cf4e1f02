#include "vision/font_check.h"

#include <algorithm>
#include <cstdint>

#include "base/error.h"

namespace detector {
namespace {

// Big-endian, with zeros beyond the end.
std::uint32_t word_at(std::string_view bytes, std::size_t at) {
  std::uint32_t word = 0;
  for (std::size_t i = at; i < at + 4; ++i) word = word << 8 | (i < bytes.size() ? std::uint8_t(bytes[i]) : 0U);
  return word;
}

bool has_checksum(std::string_view tag, std::string_view table, std::uint32_t expected) {
  std::uint32_t sum = 0;
  for (std::size_t at = 0; at < table.size(); at += 4) sum += word_at(table, at);
  // `head` holds the whole file's checksum, which its own leaves out.
  return sum == expected || (tag == "head" && sum - word_at(table, 8) == expected);
}

}  // namespace

std::size_t check_font(std::string_view bytes, const FontPlace& place) {
  constexpr std::size_t kHeaderBytes = 12;
  constexpr std::size_t kRecordBytes = 16;
  constexpr std::string_view kReadTables[] = {"cmap", "head", "hhea", "hmtx", "maxp", "loca", "glyf", "CFF "};
  const auto damaged = [&] { return Error({place.path}, "the font is cut short or damaged", "get a new copy"); };
  const std::size_t start = bytes.substr(0, 4) == "ttcf" ? word_at(bytes, kHeaderBytes + 4UL * place.index) : 0;
  if (start > bytes.size()) throw damaged();
  const std::string_view kind = bytes.substr(start, 4);
  if (word_at(kind, 0) != 0x10000 && kind != "OTTO" && kind != "true") {
    throw Error({place.path}, "this is no TrueType or OpenType font", "give a .ttf, .otf or .ttc file");
  }
  const std::size_t end = start + kHeaderBytes + kRecordBytes * (word_at(bytes, start + 4) >> 16);
  if (end > bytes.size()) throw damaged();
  for (std::size_t record = start + kHeaderBytes; record < end; record += kRecordBytes) {
    const std::string_view tag = bytes.substr(record, 4);
    if (std::find(std::begin(kReadTables), std::end(kReadTables), tag) == std::end(kReadTables)) continue;
    const std::size_t offset = word_at(bytes, record + 8);
    const std::size_t length = word_at(bytes, record + 12);
    if (offset + length > bytes.size()) throw damaged();
    if (!has_checksum(tag, bytes.substr(offset, length), word_at(bytes, record + 4))) throw damaged();
  }
  return start;
}

}  // namespace detector
