// Device and pinned memory. Each allocation has pages of its own, between two that nothing may touch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>

namespace detector::simulated {

constexpr int kStaleByte = 0xFF;  ///< NaN as a half and as a float.

enum class Space {
  device,
  pinned,
  mapped,  ///< The device's view of pinned memory. It has another address than the host's.
};

struct Allocation {
  std::uint64_t id = 0;
  Space space = Space::device;
  int device = 0;
  char* begin = nullptr;
  std::size_t size = 0;
  char* pages = nullptr;  ///< The usable ones.
  std::size_t page_bytes = 0;
  char* device_view = nullptr;  ///< Of pinned memory that is mapped.
  bool freed = false;           ///< Its addresses stay reserved for a while, so that a stale pointer is recognised.
};

/// The allocation whose pages, or guard pages, hold the address; null for ordinary host memory.
const Allocation* find_allocation(const void* address);

bool is_live(std::uint64_t allocation);

/// Reports a violation unless the bytes lie inside the allocation, and it is live.
void require_inside(const Allocation& allocation, const void* begin, std::size_t bytes, const std::string& what);

/// Reports a violation unless the current device may use those bytes. Returns the allocation's id.
std::uint64_t require_device_memory(const void* begin, std::size_t bytes, const std::string& what);

using Allocations = std::set<std::uint64_t>;

/// Device memory can be touched only between these two calls. Those that have been freed stay closed.
void open_device_memory(const Allocations& allocations);
void close_device_memory(const Allocations& allocations);

/// Whether the slack around each, which guard pages cannot cover, is unchanged. They must be open.
bool slack_is_intact(const Allocations& allocations);

void forget_memory();

}  // namespace detector::simulated
