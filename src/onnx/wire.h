// The protobuf wire format, as far as writing ONNX needs it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace detector::onnx {

/// Readers count bytes in an int, and refuse a larger message.
constexpr std::uint64_t kMaxMessageBytes = 0x7FFFFFFF;

enum class WireType { varint = 0, fixed64 = 1, sized = 2, fixed32 = 5 };

/// An encoded message. Each call appends one field, given by its number; a repeated field takes a call for each item.
class Message {
 public:
  Message& integer(int field, std::int64_t value);
  Message& real(int field, float value);
  /// A byte that is not UTF-8 becomes U+FFFD, since readers refuse it.
  Message& text(int field, std::string_view value);
  Message& bytes(int field, std::string_view value);
  Message& message(int field, const Message& value) { return bytes(field, value.encoded()); }
  /// Only the start of a field of `size` bytes, which the caller sends after this message's.
  Message& announce(int field, std::uint64_t size);

  const std::string& encoded() const { return encoded_; }

 private:
  void put_key(int field, WireType type);
  void put_varint(std::uint64_t value);

  std::string encoded_;
};

}  // namespace detector::onnx
