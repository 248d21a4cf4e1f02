#include "darknet/text_file.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/quotes.h"
#include "base/text.h"
#include "darknet/utf8.h"

namespace detector::darknet {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kBlanks = " \t\r\n\v\f";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool starts_with(std::string_view text, std::string_view start) { return text.substr(0, start.size()) == start; }

struct Encoding {
  std::size_t unit_bytes = 1;
  bool big_endian = false;
};

Encoding guess_encoding(std::string_view bytes) {
  if (starts_with(bytes, "\xFF\xFE\0\0"sv)) return {4, false};
  if (starts_with(bytes, "\0\0\xFE\xFF"sv)) return {4, true};
  if (starts_with(bytes, "\xFF\xFE")) return {2, false};
  if (starts_with(bytes, "\xFE\xFF")) return {2, true};
  // UTF-16 without a mark shows by the zero half of its ASCII characters.
  const std::string_view sample = bytes.substr(0, 4096);
  std::size_t zeros[2] = {};
  for (std::size_t at = 0; at < sample.size(); ++at) zeros[at % 2] += sample[at] == 0 ? 1 : 0;
  if (bytes.size() % 2 == 0 && std::max(zeros[0], zeros[1]) > sample.size() / 4) return {2, zeros[0] > zeros[1]};
  return {};
}

std::string to_utf8(std::string_view bytes, const Encoding& encoding) {
  const std::size_t width = encoding.unit_bytes;
  const auto unit = [&](std::size_t at) {
    char32_t value = 0;
    for (std::size_t i = 0; i < width; ++i) {
      value = value << 8 | static_cast<unsigned char>(bytes[at + (encoding.big_endian ? i : width - 1 - i)]);
    }
    return value;
  };
  std::string text;
  for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
    char32_t code = unit(at);
    if (code >> 10 == 0xD800 >> 10 && at + 2 * width <= bytes.size() && unit(at + width) >> 10 == 0xDC00 >> 10) {
      at += width;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit(at) & 0x3FF);
    }
    append_utf8(text, code);
  }
  return text;
}

// Text from a web page brings these along, and would look right in the message that refuses it.
std::string with_invisibles_named(std::string text) {
  constexpr std::pair<std::string_view, std::string_view> kInvisibles[] = {{"\u00A0", "<no-break space>"},
                                                                           {"\u202F", "<no-break space>"},
                                                                           {"\u200B", "<zero-width space>"},
                                                                           {"\u3000", "<wide space>"}};
  for (const auto& [character, name] : kInvisibles) {
    for (std::size_t at = 0; (at = text.find(character, at)) != std::string::npos;)
      text.replace(at, character.size(), name);
  }
  return text;
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& path) {
  const Encoding encoding = guess_encoding(bytes);
  const std::string converted = encoding.unit_bytes > 1 ? to_utf8(bytes, encoding) : "";
  if (encoding.unit_bytes > 1) bytes = converted;
  if (bytes.find('\0') != std::string_view::npos) {
    throw Error({path}, "this is not a text file", "check the path, and the order of the arguments");
  }
  if (!bytes.empty() && bytes.back() == '\x1A') bytes.remove_suffix(1);  // DOS's `copy` ends a file with Ctrl-Z.
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    // Files that were joined have a mark in the middle, and a second conversion to CRLF leaves CR CR LF.
    if (starts_with(bytes, kByteOrderMark)) {
      bytes.remove_prefix(kByteOrderMark.size());
    } else if (bytes[0] == '\r') {
      text += '\n';
      bytes.remove_prefix(starts_with(bytes, "\r\n") ? 2 : starts_with(bytes, "\r\r\n") ? 3 : 1);
    } else {
      const auto is_special = [](char byte) { return byte == '\r' || byte == kByteOrderMark[0]; };
      const auto plain =
          static_cast<std::size_t>(std::find_if(bytes.begin() + 1, bytes.end(), is_special) - bytes.begin());
      text += bytes.substr(0, plain);
      bytes.remove_prefix(plain);
    }
  }
  const std::string_view mishap = download_mishap(text);
  if (!mishap.empty()) throw Error({path}, concat("this is ", mishap), "download the raw file again");
  if (starts_with(text, "{\\rtf")) throw Error({path}, "this is rich text (RTF)", "save it as plain text");
  return text;
}

std::string read_text(const std::string& path, std::size_t limit) { return decode_text(read_file(path, limit), path); }

bool Lines::next() {
  if (rest_.empty()) return false;
  const std::size_t end = std::min(rest_.find('\n'), rest_.size());
  text_ = trim(rest_.substr(0, end));
  rest_.remove_prefix(std::min(end + 1, rest_.size()));
  ++number_;
  return true;
}

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

std::string without_blanks(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (kBlanks.find(c) == std::string_view::npos) result += c;
  }
  return result;
}

std::string_view without_comment(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    const bool after_blank = kBlanks.find(text[at - 1]) != std::string_view::npos;
    if (after_blank && (text[at] == '#' || text[at] == ';')) return trim(text.substr(0, at));
  }
  return trim(text);
}

std::string quote(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;  // Keep characters whole.
  const std::string_view kept = text.substr(0, length);
  const char* rest = length == text.size() ? "" : text.back() == '"' ? "...\"" : "...";
  return in_quotes(with_invisibles_named(is_utf8(kept) ? std::string(kept) : windows_1252_to_utf8(kept)) + rest);
}

std::string_view download_mishap(std::string_view bytes) {
  if (starts_with(bytes, kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  const std::string start = lower_case(trim(bytes.substr(0, 512)));
  if (starts_with(start, "version https://git-lfs")) return "a Git LFS pointer, not the file (`git lfs pull` gets it)";
  for (const std::string_view tag : {"<!doctype", "<html", "<head>", "<?xml", "<!--"}) {
    if (starts_with(start, tag)) return "a web page (HTML or XML), not the file";
  }
  if (starts_with(start, "404: not found")) return "a server's error message, not the file";
  return {};
}

}  // namespace detector::darknet
