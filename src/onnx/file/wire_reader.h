// The protobuf wire format, read from a file in small pieces, so that the weights can stay where they are.
#pragma once

#include <cstdint>
#include <string>

#include "base/files.h"
#include "onnx/fields.h"
#include "onnx/wire.h"

namespace detector::onnx {

/// A run of a file's bytes.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Buffers the reads of one thread.
class ByteSource {
 public:
  explicit ByteSource(const RandomAccessFile& file) : file_(file) {}

  const RandomAccessFile& file() const { return file_; }
  std::uint8_t at(std::uint64_t offset);

 private:
  const RandomAccessFile& file_;
  std::uint64_t start_ = 0;
  std::string buffer_;
};

/// Goes through the fields of one message. Methods throw Unfit for bytes that are not what they should be.
class FieldReader {
 public:
  FieldReader(ByteSource& source, const Extent& message)
      : source_(source), position_(message.offset), end_(message.offset + message.size) {}

  /// Moves to the next field, if there is one.
  bool next();

  int number() const { return number_; }
  std::int64_t integer() const;
  /// Where a field that is no varint has its bytes.
  Extent bytes() const;
  FieldReader message() const { return {source_, bytes()}; }
  std::string text() const;
  float real() const;
  /// Appends the items of a repeated field, packed or not.
  void append_to(Integers& values) const;

 private:
  std::uint64_t take_varint();

  ByteSource& source_;
  std::uint64_t position_;
  std::uint64_t end_;
  int number_ = 0;
  WireType type_ = WireType::varint;
  std::uint64_t varint_ = 0;
  Extent bytes_;
};

}  // namespace detector::onnx
