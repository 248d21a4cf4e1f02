#include "darknet/utf8.h"

#include <cstddef>

#include "base/utf8.h"

namespace detector::darknet {
namespace {

bool is_character(char32_t code) { return code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF); }

int continuation_bytes(char32_t code) { return code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3; }

}  // namespace

void append_utf8(std::string& text, char32_t code) {
  constexpr char32_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  if (!is_character(code)) code = kReplacementCharacter;
  const int more = continuation_bytes(code);
  text += static_cast<char>(kLeads[more] | code >> (6 * more));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t bytes = text.size();
    // A replacement character that the text itself holds takes three bytes.
    if (take_code_point(text) == kReplacementCharacter && text.size() + 1 == bytes) return false;
  }
  return true;
}

std::string windows_1252_to_utf8(std::string_view text) {
  // Outside 0x80 to 0x9F the code page is the start of Unicode.
  constexpr std::u16string_view kOwnRange = u"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  static_assert(kOwnRange.size() == 0x20);
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    append_utf8(result, byte >= 0x80 && byte < 0xA0 ? kOwnRange[byte - 0x80] : byte);
  }
  return result;
}

}  // namespace detector::darknet
