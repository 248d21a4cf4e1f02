// What a plan may count on: threads, caches and scratch memory.
#pragma once

#include <cstddef>
#include <string>

namespace detector::cpu {

/// The defaults are those of Zen 3, on which the blocks were tuned.
struct Caches {
  std::size_t second_level_bytes = std::size_t{512} << 10;  ///< One hardware thread's share.
  std::size_t last_level_bytes = std::size_t{32} << 20;

  /// The floats that fill that many sixteenths of the second level.
  int sixteenths(int count) const { return static_cast<int>(second_level_bytes / sizeof(float) / 16) * count; }
};

/// From a folder of Linux's sysfs. A size that it lacks keeps its default, and the second level stays within a factor
/// of two of that, as virtual machines report any size and sharing.
Caches read_caches(const std::string& folder = "/sys/devices/system/cpu/cpu0/cache");

struct Resources {
  int threads = 1;
  Caches caches;
  std::size_t scratch_bytes = std::size_t{64} << 20;  ///< The most that a faster algorithm may ask for each thread.
  bool always_16_bit = false;                         ///< As CompileOptions::always_16_bit.
};

}  // namespace detector::cpu
