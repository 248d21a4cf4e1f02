#include "onnx/wire.h"

#include "base/utf8.h"

namespace detector::onnx {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are written as they lie in memory");

Message& Message::integer(int field, std::int64_t value) {
  put_key(field, WireType::varint);
  put_varint(static_cast<std::uint64_t>(value));
  return *this;
}

Message& Message::real(int field, float value) {
  put_key(field, WireType::fixed32);
  encoded_.append(reinterpret_cast<const char*>(&value), sizeof value);
  return *this;
}

Message& Message::text(int field, std::string_view value) {
  std::string valid;
  while (!value.empty()) {
    const std::string_view rest = value;
    const bool replaced = take_code_point(value) == kReplacementCharacter;
    valid += replaced ? "\xEF\xBF\xBD" : rest.substr(0, rest.size() - value.size());
  }
  return bytes(field, valid);
}

Message& Message::bytes(int field, std::string_view value) {
  announce(field, value.size());
  encoded_ += value;
  return *this;
}

Message& Message::announce(int field, std::uint64_t size) {
  put_key(field, WireType::sized);
  put_varint(size);
  return *this;
}

void Message::put_key(int field, WireType type) {
  put_varint(static_cast<std::uint64_t>(field) << 3 | static_cast<std::uint64_t>(type));
}

void Message::put_varint(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) encoded_ += static_cast<char>((value & 0x7F) | 0x80);
  encoded_ += static_cast<char>(value);
}

}  // namespace detector::onnx
