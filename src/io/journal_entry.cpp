// Version 1, in little-endian numbers of 4 bytes: the state, the width, the height and the path's length, then the
// path. Each box up to the end has x, y, w, h, objectness, its best class and score, a count, and that many classes
// and scores. If the count has the bit kHasShape, a count of keypoints and their x, y and score follow, then a count of
// corners and their x and y, and then the mask: the picture's size, its own left, top, width and height, and its pixels
// in runs of one byte, whose top bit is the value and whose other bits are the length less 1.
#include "io/journal_entry.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

namespace detector::io {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

constexpr int kHasShape = 1 << 30;
constexpr int kLongestRun = 128;

template <class... Numbers>
void put(std::string& bytes, Numbers... numbers) {
  static_assert(((sizeof numbers == 4) && ...));
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
}

template <class Number>
bool take_one(std::string_view& bytes, Number& number) {
  if (bytes.size() < sizeof number) return false;
  std::memcpy(&number, bytes.data(), sizeof number);
  bytes.remove_prefix(sizeof number);
  if constexpr (std::is_floating_point_v<Number>) return std::isfinite(number);
  return true;
}

template <class... Numbers>
bool take(std::string_view& bytes, Numbers&... numbers) {
  return (take_one(bytes, numbers) && ...);
}

bool has_shape(const Detection& found) { return !found.keypoints.empty() || !found.corners.empty() || found.mask; }

void put_shape(std::string& bytes, const Detection& found) {
  put(bytes, static_cast<std::uint32_t>(found.keypoints.size()));
  for (const Keypoint& point : found.keypoints) put(bytes, point.x, point.y, point.score);
  put(bytes, static_cast<std::uint32_t>(found.corners.size()));
  for (const Point& point : found.corners) put(bytes, point.x, point.y);
  const Mask& mask = found.mask;
  put(bytes, mask.picture_width, mask.picture_height, mask.left, mask.top, mask.width, mask.height);
  for (auto run = mask.pixels.begin(); run != mask.pixels.end();) {
    const auto limit = run + std::min<std::ptrdiff_t>(kLongestRun, mask.pixels.end() - run);
    const auto end = std::find(run, limit, *run == 0 ? 1 : 0);
    bytes += static_cast<char>((*run == 0 ? 0 : kLongestRun) + (end - run) - 1);
    run = end;
  }
}

bool take_mask(std::string_view& bytes, Mask& mask) {
  if (!take(bytes, mask.picture_width, mask.picture_height, mask.left, mask.top, mask.width, mask.height)) return false;
  const auto fits = [](std::int64_t start, int size, int side) {
    return start >= 0 && size >= 0 && start + size <= side;
  };
  if (!fits(mask.left, mask.width, mask.picture_width) || !fits(mask.top, mask.height, mask.picture_height))
    return false;
  const std::size_t size = static_cast<std::size_t>(mask.width) * mask.height;
  for (int length = kLongestRun; mask.pixels.size() < size; bytes.remove_prefix(1)) {
    if (bytes.empty()) return false;
    const auto run = static_cast<std::uint8_t>(bytes.front());
    const std::uint8_t value = run / kLongestRun;
    if (length < kLongestRun && value == mask.pixels.back()) return false;  // No writer ends a run early.
    length = run % kLongestRun + 1;
    mask.pixels.insert(mask.pixels.end(), length, value);
  }
  return mask.pixels.size() == size;
}

bool take_shape(std::string_view& bytes, Detection& found) {
  std::uint32_t count = 0;
  if (!take(bytes, count)) return false;
  while (found.keypoints.size() < count) {
    Keypoint& point = found.keypoints.emplace_back();
    if (!take(bytes, point.x, point.y, point.score)) return false;
  }
  if (!take(bytes, count) || (count != 0 && count != 4)) return false;
  found.corners.resize(count);
  for (Point& point : found.corners) {
    if (!take(bytes, point.x, point.y)) return false;
  }
  return take_mask(bytes, found.mask) && has_shape(found);
}

bool take_detection(std::string_view& bytes, int classes, Detection& found) {
  const auto known = [&](int id) { return id >= 0 && id < classes; };
  Box& box = found.box;
  int count = 0;
  if (!take(bytes, box.x, box.y, box.w, box.h, found.objectness, found.class_id, found.confidence, count)) return false;
  const bool shaped = (count & kHasShape) != 0;
  count &= ~kHasShape;
  if (!known(found.class_id) || count < 1 || count > classes) return false;
  found.scores.resize(count);
  for (ClassScore& score : found.scores) {
    if (!take(bytes, score.class_id, score.confidence) || !known(score.class_id)) return false;
  }
  return !shaped || take_shape(bytes, found);
}

}  // namespace

std::string entry_bytes(const JournalEntry& entry) {
  std::string bytes;
  put(bytes, entry.state, entry.width, entry.height, static_cast<std::uint32_t>(entry.path.size()));
  bytes += entry.path;
  for (const Detection& found : entry.detections) {
    const Box& box = found.box;
    put(bytes, box.x, box.y, box.w, box.h, found.objectness, found.class_id, found.confidence,
        static_cast<int>(found.scores.size()) | (has_shape(found) ? kHasShape : 0));
    for (const ClassScore& score : found.scores) put(bytes, score.class_id, score.confidence);
    if (has_shape(found)) put_shape(bytes, found);
  }
  return bytes;
}

std::optional<JournalEntry> parse_entry(std::string_view bytes, int classes) {
  JournalEntry entry;
  std::uint32_t length = 0;
  if (!take(bytes, entry.state, entry.width, entry.height, length)) return std::nullopt;
  if (entry.state > JournalEntry::State::incomplete || length == 0 || length > bytes.size()) return std::nullopt;
  entry.path = bytes.substr(0, length);
  for (bytes.remove_prefix(length); !bytes.empty();) {
    if (!take_detection(bytes, classes, entry.detections.emplace_back())) return std::nullopt;
  }
  return entry;
}

}  // namespace detector::io
