#include "onnx/file/wire_reader.h"

#include <algorithm>
#include <cstring>

#include "base/memory.h"
#include "onnx/file/array.h"

namespace detector::onnx {
namespace {

constexpr std::uint64_t kBufferBytes = 8192;
constexpr std::uint64_t kMaxTextBytes = std::uint64_t{4} << 20;

}  // namespace

std::uint8_t ByteSource::at(std::uint64_t offset) {
  if (offset < start_ || offset - start_ >= buffer_.size()) {
    start_ = offset;
    buffer_.resize(std::min<std::uint64_t>(kBufferBytes, file_.size() - offset));
    file_.read(offset, buffer_.size(), buffer_.data());
  }
  return static_cast<std::uint8_t>(buffer_[offset - start_]);
}

bool FieldReader::next() {
  if (position_ == end_) return false;
  const std::uint64_t start = position_;
  const std::uint64_t key = take_varint();
  const std::uint64_t type = key & 7;
  constexpr std::uint64_t kLastField = (1U << 29) - 1;
  if (key >> 3 == 0 || key >> 3 > kLastField || (type > 2 && type != 5))
    throw Unfit("byte ", start, " starts no field");
  number_ = static_cast<int>(key >> 3);
  type_ = static_cast<WireType>(type);
  if (type_ == WireType::varint) {
    varint_ = take_varint();
    return true;
  }
  const std::uint64_t size = type_ == WireType::sized ? take_varint() : type_ == WireType::fixed32 ? 4 : 8;
  if (size > end_ - position_) {
    throw Unfit("the field at byte ", start, " lacks ", size - (end_ - position_), " of its ", size, " bytes");
  }
  bytes_ = {position_, size};
  position_ += size;
  return true;
}

std::int64_t FieldReader::integer() const {
  if (type_ != WireType::varint) throw Unfit("the field before byte ", position_, " should be an integer");
  return static_cast<std::int64_t>(varint_);
}

Extent FieldReader::bytes() const {
  if (type_ == WireType::varint) throw Unfit("the field before byte ", position_, " should not be an integer");
  return bytes_;
}

std::string FieldReader::text() const {
  const Extent extent = bytes();
  if (extent.size > kMaxTextBytes) throw Unfit("a text of ", extent.size, " bytes is over the limit of 4 MB");
  std::string text(extent.size, '\0');
  for (std::size_t i = 0; i < text.size(); ++i) text[i] = static_cast<char>(source_.at(extent.offset + i));
  return text;
}

float FieldReader::real() const {
  if (type_ != WireType::fixed32) throw Unfit("the field before byte ", position_, " should be a float");
  float value = 0;
  std::memcpy(&value, text().data(), sizeof value);
  return value;
}

void FieldReader::append_to(Integers& values) const {
  if (type_ == WireType::varint) return values.push_back(integer());
  if (bytes_.size > kMaxTextBytes)
    require_memory(static_cast<double>(bytes_.size) * sizeof(std::int64_t), "a list of integers");
  for (FieldReader items = message(); items.position_ < items.end_;) {
    values.push_back(static_cast<std::int64_t>(items.take_varint()));
  }
}

std::uint64_t FieldReader::take_varint() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && position_ < end_; shift += 7) {
    const std::uint8_t byte = source_.at(position_++);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  throw Unfit("the number before byte ", position_, " has no end");
}

}  // namespace detector::onnx
