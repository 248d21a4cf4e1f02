// Numbers from a file's bytes, with no way to read outside them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace detector {

struct ByteReader {
  std::string_view bytes;
  bool big_endian = true;

  bool holds(std::uint64_t at, std::uint64_t count) const { return at <= bytes.size() && count <= bytes.size() - at; }

  /// An unsigned number of up to 8 bytes; 0 if it does not lie inside.
  std::uint64_t number(std::uint64_t at, std::size_t size) const {
    if (!holds(at, size)) return 0;
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < size; ++i) {
      value = value << 8 | static_cast<std::uint8_t>(bytes[at + (big_endian ? i : size - 1 - i)]);
    }
    return value;
  }

  /// As much of the range as lies inside.
  std::string_view slice(std::uint64_t at, std::uint64_t count) const {
    return at > bytes.size() ? std::string_view() : bytes.substr(at, count);
  }

  bool has_text(std::uint64_t at, std::string_view text) const { return slice(at, text.size()) == text; }
};

}  // namespace detector
