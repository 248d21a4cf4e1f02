#include "base/hash.h"

#include <cstring>
#include <iomanip>

#include "base/random.h"
#include "base/text.h"

namespace detector {

Hash& Hash::add(const void* data, std::size_t bytes) {
  // Four independent lanes keep the multiplier busy: a model's weights are hundreds of megabytes.
  const auto absorb = [this](const std::uint64_t(&words)[4]) {
    for (int i = 0; i < 4; ++i) {
      const std::uint64_t mixed = (lanes_[i] ^ words[i]) * 0x9E3779B97F4A7C15U;
      lanes_[i] = mixed ^ (mixed >> 29);
    }
  };
  absorb({bytes, bytes, bytes, bytes});
  const auto* next = static_cast<const char*>(data);
  std::uint64_t words[4];
  for (; bytes >= sizeof words; bytes -= sizeof words, next += sizeof words) {
    std::memcpy(words, next, sizeof words);
    absorb(words);
  }
  if (bytes > 0) {
    std::memset(words, 0, sizeof words);
    std::memcpy(words, next, bytes);
    absorb(words);
  }
  return *this;
}

std::string Hash::hex() const {
  const auto merge = [this](int first) { return Random(Random(lanes_[first]).next() ^ lanes_[first + 1]).next(); };
  return concat(std::hex, std::setfill('0'), std::setw(16), merge(0), std::setw(16), merge(2));
}

}  // namespace detector
