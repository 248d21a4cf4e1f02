#include "backends/cpu/resources.h"

#include <algorithm>
#include <bitset>
#include <fstream>

#include "base/text.h"

namespace detector::cpu {
namespace {

template <class Value>
Value read(const std::string& path) {
  Value value{};
  std::ifstream(path) >> value;
  return value;
}

/// `mask` is hexadecimal, with commas between its words.
std::size_t count_processors(const std::string& mask) {
  const std::string digits = "0123456789abcdef";
  std::size_t count = 0;
  for (const char digit : mask) {
    if (const std::size_t value = digits.find(digit); value < digits.size()) count += std::bitset<4>(value).count();
  }
  return std::max<std::size_t>(count, 1);
}

}  // namespace

Caches read_caches(const std::string& folder) {
  const Caches tuned;
  Caches caches;
  for (int index = 0;; ++index) {
    const std::string cache = concat(folder, "/index", index, "/");
    const int level = read<int>(cache + "level");
    if (level == 0) return caches;
    const std::size_t bytes = std::size_t{read<unsigned>(cache + "size")} << 10;  // Linux always counts in "K".
    if (level < 2 || bytes == 0) continue;
    caches.last_level_bytes = bytes;
    if (level > 2) continue;
    const std::size_t share = bytes / count_processors(read<std::string>(cache + "shared_cpu_map"));
    caches.second_level_bytes = std::clamp(share, tuned.second_level_bytes / 2, tuned.second_level_bytes * 2);
  }
}

}  // namespace detector::cpu
