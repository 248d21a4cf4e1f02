// Reading text that should be UTF-8 but may be anything.
#pragma once

#include <cstddef>
#include <string_view>

namespace detector {

constexpr char32_t kReplacementCharacter = 0xFFFD;

/// Takes one character off `text`, which must not be empty. A byte that starts no valid sequence is taken alone, and
/// gives kReplacementCharacter.
inline char32_t take_code_point(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const std::size_t more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < more) return kReplacementCharacter;
  char32_t code = lead & (0x3FU >> more);
  for (const char next : text.substr(0, more)) {
    if ((next & 0xC0) != 0x80) return kReplacementCharacter;
    code = code << 6 | (next & 0x3F);
  }
  const bool overlong = (more == 2 && code < 0x800) || (more == 3 && code < 0x10000);
  if (overlong || (code >= 0xD800 && code <= 0xDFFF) || code > 0x10FFFF) return kReplacementCharacter;
  text.remove_prefix(more);
  return code;
}

}  // namespace detector
