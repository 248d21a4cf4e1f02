// A quick fingerprint for cache keys and checksums. It detects accidents, not forgeries.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace detector {

class Hash {
 public:
  Hash& add(const void* data, std::size_t bytes);
  Hash& add(std::string_view text) { return add(text.data(), text.size()); }

  /// 32 hexadecimal digits.
  std::string hex() const;

 private:
  std::uint64_t lanes_[4] = {1, 2, 3, 4};
};

}  // namespace detector
